from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("benchmark", "0018_outdated_findings"),
    ]

    operations = [
        migrations.AddField(
            model_name="probing",
            name="ended_as",
            field=models.CharField(
                choices=[
                    ("queued", "Queued"),
                    ("running", "Running"),
                    ("done", "Done"),
                    ("not-started", "The app did not start"),
                    ("probe-fault", "Probe fault"),
                    ("environment-fault", "Environment fault"),
                ],
                default="done",
                max_length=20,
            ),
        ),
    ]
