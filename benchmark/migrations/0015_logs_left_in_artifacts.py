from django.db import migrations

AT_ONCE = 100


def queue_reading(apps, schema_editor):
    """Earlier versions left some agents' logs in artifacts. Only jobs may read the files."""
    alias = schema_editor.connection.alias
    revisions = apps.get_model("benchmark", "Revision").objects.using(alias)
    ids = sorted(set(revisions.values_list("run", flat=True)))
    Job = apps.get_model("benchmark", "Job")
    Job.objects.using(alias).bulk_create(
        Job(
            name="scoring.read_stored_logs",
            key="upgrade:transcripts",  # Or two might count one run at once.
            queue="exchange",
            arguments={"run_ids": ids[start : start + AT_ONCE]},
        )
        for start in range(0, len(ids), AT_ONCE)
    )


class Migration(migrations.Migration):

    dependencies = [
        ('benchmark', '0014_cell_rehearsal'),
    ]

    operations = [
        migrations.RunPython(queue_reading, migrations.RunPython.noop),
    ]
