import benchmark.sandbox.models
import benchmark.studies.models
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='Artifact',
            fields=[
                ('digest', models.CharField(max_length=64, primary_key=True, serialize=False)),
                ('file_count', models.PositiveIntegerField()),
                ('size', models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name='Factor',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('aliases', models.JSONField(blank=True, default=list)),
                ('kept_apart', models.JSONField(blank=True, default=list)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Plan',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.SlugField(allow_unicode=True, max_length=60)),
                ('source', models.TextField()),
                ('definition', models.JSONField()),
                ('state', models.CharField(choices=[('new', 'Not started'), ('running', 'Running'), ('paused', 'Paused'), ('stopped', 'Stopped'), ('finished', 'Finished')], default='new', max_length=10)),
                ('stopped_because', models.TextField(blank=True)),
                ('faults_in_a_row', models.PositiveIntegerField(default=0)),
                ('concurrency', models.PositiveSmallIntegerField(default=2)),
                ('max_cost', models.FloatField(blank=True, null=True)),
                ('unknown_cost', models.FloatField(blank=True, null=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Run',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('uid', models.CharField(default=benchmark.studies.models.new_uid, max_length=16)),
                ('agent', models.CharField(blank=True, max_length=60)),
                ('agent_version', models.CharField(blank=True, max_length=100)),
                ('agent_settings', models.JSONField(blank=True, default=dict)),
                ('prompts', models.JSONField(blank=True, default=dict)),
                ('notes', models.TextField(blank=True)),
                ('final', models.BooleanField(default=False)),
                ('excluded_because', models.TextField(blank=True)),
                ('cost_comparable', models.BooleanField(default=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Worker',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=60, unique=True)),
                ('holder', models.CharField(blank=True, max_length=300)),
                ('address', models.CharField(max_length=300)),
                ('most_builds', models.PositiveSmallIntegerField()),
                ('most_apps', models.PositiveSmallIntegerField()),
                ('fault', models.TextField(blank=True)),
                ('seen_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('lost', models.BooleanField(default=False)),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.CreateModel(
            name='Build',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('status', models.CharField(choices=[('queued', 'Queued'), ('building', 'Building'), ('starting', 'Starting'), ('ready', 'Ready'), ('build-failed', 'Build failed'), ('start-failed', 'Start failed'), ('unreachable', 'Unreachable'), ('environment-fault', 'Environment fault'), ('stopped', 'Stopped')], default='queued', max_length=20)),
                ('diagnosis', models.TextField(blank=True)),
                ('telling_lines', models.TextField(blank=True)),
                ('faults', models.PositiveSmallIntegerField(default=0)),
                ('contained', models.BooleanField(default=True)),
                ('worker', models.CharField(blank=True, max_length=60)),
                ('key', models.CharField(max_length=32, unique=True)),
                ('plan', models.JSONField()),
                ('image', models.CharField(blank=True, max_length=100)),
                ('ports', models.JSONField(default=list)),
                ('base_images', models.JSONField(default=dict)),
                ('environment', models.JSONField(default=dict)),
                ('log_start', models.BigIntegerField(default=0)),
                ('used_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('artifact', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='builds', to='benchmark.artifact')),
            ],
            options={
                'abstract': False,
            },
        ),
        migrations.CreateModel(
            name='Job',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=60)),
                ('arguments', models.JSONField(default=dict)),
                ('key', models.CharField(max_length=200)),
                ('lane', models.CharField(max_length=20)),
                ('priority', models.SmallIntegerField(default=0)),
                ('state', models.CharField(choices=[('queued', 'Queued'), ('running', 'Running'), ('failed', 'Failed')], default='queued', max_length=10)),
                ('failures', models.PositiveSmallIntegerField(default=0)),
                ('error', models.TextField(blank=True)),
                ('due_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('worker', models.CharField(blank=True, max_length=60)),
                ('holder', models.CharField(blank=True, max_length=300)),
                ('turn', models.PositiveIntegerField(default=0)),
                ('leased_until', models.DateTimeField(blank=True, null=True)),
            ],
            options={
                'indexes': [models.Index(fields=['state', 'lane', '-priority', 'id'], name='job_order'), models.Index(fields=['key', 'state'], name='job_twins')],
                'constraints': [models.UniqueConstraint(condition=models.Q(('state', 'running')), fields=('key',), name='one_running_per_key')],
            },
        ),
        migrations.CreateModel(
            name='Level',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('aliases', models.JSONField(blank=True, default=list)),
                ('factor', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='levels', to='benchmark.factor')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Cell',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('levels', models.JSONField()),
                ('agent', models.CharField(max_length=60)),
                ('settings', models.JSONField()),
                ('prompt', models.TextField()),
                ('plan', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='cells', to='benchmark.plan')),
            ],
            options={
                'ordering': ['number'],
            },
        ),
        migrations.CreateModel(
            name='PlannedRun',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('position', models.PositiveIntegerField()),
                ('replicate', models.PositiveIntegerField()),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('under-way', 'Under way'), ('delivered', 'Delivered'), ('fault', 'Fault')], default='waiting', max_length=10)),
                ('faults', models.PositiveSmallIntegerField(default=0)),
                ('fault', models.TextField(blank=True)),
                ('cell', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='benchmark.cell')),
                ('plan', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='planned_runs', to='benchmark.plan')),
                ('run', models.OneToOneField(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='planned', to='benchmark.run')),
            ],
            options={
                'ordering': ['position'],
            },
        ),
        migrations.CreateModel(
            name='Attempt',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('allowance', models.FloatField(blank=True, null=True)),
                ('cost', models.FloatField(blank=True, null=True)),
                ('delivered', models.BooleanField(default=False)),
                ('started_at', models.DateTimeField(blank=True, null=True)),
                ('ended_at', models.DateTimeField(blank=True, null=True)),
                ('planned', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='attempts', to='benchmark.plannedrun')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Revision',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField(default=0)),
                ('owner', models.CharField(blank=True, max_length=64)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('artifact', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='revisions', to='benchmark.artifact')),
                ('parent', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='benchmark.revision')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='revisions', to='benchmark.run')),
            ],
            options={
                'ordering': ['number'],
            },
        ),
        migrations.CreateModel(
            name='Launch',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('status', models.CharField(choices=[('queued', 'Queued'), ('building', 'Building'), ('starting', 'Starting'), ('ready', 'Ready'), ('build-failed', 'Build failed'), ('start-failed', 'Start failed'), ('unreachable', 'Unreachable'), ('environment-fault', 'Environment fault'), ('stopped', 'Stopped')], default='queued', max_length=20)),
                ('diagnosis', models.TextField(blank=True)),
                ('telling_lines', models.TextField(blank=True)),
                ('faults', models.PositiveSmallIntegerField(default=0)),
                ('contained', models.BooleanField(default=True)),
                ('worker', models.CharField(blank=True, max_length=60)),
                ('key', models.CharField(default=benchmark.sandbox.models.new_key, max_length=32, unique=True)),
                ('mode', models.CharField(choices=[('container', 'Container'), ('dev', 'Dev')], max_length=20)),
                ('port', models.PositiveIntegerField(blank=True, null=True)),
                ('environment', models.JSONField(default=dict)),
                ('terms', models.JSONField(default=dict)),
                ('accommodations', models.JSONField(default=list)),
                ('priority', models.SmallIntegerField(default=0)),
                ('turn', models.PositiveIntegerField(default=0)),
                ('owner', models.CharField(db_index=True, max_length=64)),
                ('addresses', models.JSONField(default=dict)),
                ('via', models.CharField(blank=True, max_length=300)),
                ('lost_data', models.BooleanField(default=False)),
                ('mappings', models.JSONField(default=list)),
                ('starts', models.PositiveIntegerField(default=0)),
                ('renewal', models.PositiveSmallIntegerField(choices=[(0, 'Nothing'), (1, 'Container'), (2, 'Everything')], default=0)),
                ('used_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('released_at', models.DateTimeField(blank=True, null=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('build', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='benchmark.build')),
                ('revision', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='launches', to='benchmark.revision')),
            ],
        ),
        migrations.CreateModel(
            name='RunLevel',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('factor', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='benchmark.factor')),
                ('level', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='uses', to='benchmark.level')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='levels', to='benchmark.run')),
            ],
            options={
                'ordering': ['factor_id'],
            },
        ),
        migrations.CreateModel(
            name='SmokeTest',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('status', models.CharField(choices=[('queued', 'Queued'), ('building', 'Building'), ('starting', 'Starting'), ('ready', 'Ready'), ('build-failed', 'Build failed'), ('start-failed', 'Start failed'), ('unreachable', 'Unreachable'), ('environment-fault', 'Environment fault'), ('stopped', 'Stopped')], default='queued', max_length=20)),
                ('diagnosis', models.TextField(blank=True)),
                ('telling_lines', models.TextField(blank=True)),
                ('faults', models.PositiveSmallIntegerField(default=0)),
                ('contained', models.BooleanField(default=True)),
                ('worker', models.CharField(blank=True, max_length=60)),
                ('key', models.CharField(default=benchmark.sandbox.models.new_key, max_length=32, unique=True)),
                ('mode', models.CharField(choices=[('container', 'Container'), ('dev', 'Dev')], max_length=20)),
                ('port', models.PositiveIntegerField(blank=True, null=True)),
                ('environment', models.JSONField(default=dict)),
                ('terms', models.JSONField(default=dict)),
                ('accommodations', models.JSONField(default=list)),
                ('priority', models.SmallIntegerField(default=0)),
                ('turn', models.PositiveIntegerField(default=0)),
                ('headline', models.BooleanField(default=True)),
                ('finished_at', models.DateTimeField(blank=True, null=True)),
                ('build', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='benchmark.build')),
                ('revision', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='smoke_tests', to='benchmark.revision')),
            ],
        ),
        migrations.CreateModel(
            name='Study',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('slug', models.SlugField(max_length=60, unique=True)),
                ('name', models.CharField(max_length=200)),
                ('description', models.TextField(blank=True)),
                ('simulated', models.BooleanField(default=False)),
                ('route', models.CharField(choices=[('recorded', 'Recorded'), ('relay', 'Relay'), ('automatic', 'Automatic')], default='recorded', max_length=20)),
                ('graders_per_run', models.PositiveSmallIntegerField(default=1)),
                ('double_percent', models.PositiveSmallIntegerField(default=0)),
                ('second_graders_correct', models.BooleanField(default=True)),
                ('claim_hours', models.PositiveSmallIntegerField(default=24)),
                ('show_agent_reply', models.BooleanField(default=False)),
                ('outbound_network', models.BooleanField(default=False)),
                ('checklist_done', models.BooleanField(default=False)),
                ('seed', models.PositiveIntegerField(default=benchmark.studies.models.new_seed)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('guess_factor', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='benchmark.factor')),
            ],
            options={
                'ordering': ['name'],
            },
        ),
        migrations.AddField(
            model_name='run',
            name='study',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='benchmark.study'),
        ),
        migrations.CreateModel(
            name='Price',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('model', models.CharField(max_length=200)),
                ('input', models.FloatField()),
                ('output', models.FloatField()),
                ('cache_read', models.FloatField(blank=True, null=True)),
                ('cache_write', models.FloatField(blank=True, null=True)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='prices', to='benchmark.study')),
            ],
            options={
                'ordering': ['model'],
            },
        ),
        migrations.AddField(
            model_name='plan',
            name='study',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='plans', to='benchmark.study'),
        ),
        migrations.AddField(
            model_name='factor',
            name='study',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='factors', to='benchmark.study'),
        ),
        migrations.CreateModel(
            name='Task',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.SlugField(max_length=60)),
                ('title', models.CharField(max_length=200)),
                ('specification', models.TextField(blank=True)),
                ('first_try_points', models.FloatField(default=3)),
                ('after_one_correction_points', models.FloatField(default=2)),
                ('broken_points', models.FloatField(default=1)),
                ('recipe', models.JSONField(blank=True, default=dict)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tasks', to='benchmark.study')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.AddField(
            model_name='run',
            name='task',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='runs', to='benchmark.task'),
        ),
        migrations.CreateModel(
            name='RatingScale',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=40)),
                ('position', models.PositiveIntegerField()),
                ('title', models.CharField(max_length=200)),
                ('guidance', models.TextField(blank=True)),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='rating_scales', to='benchmark.task')),
            ],
            options={
                'ordering': ['task_id', 'position'],
            },
        ),
        migrations.AddField(
            model_name='plan',
            name='task',
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='plans', to='benchmark.task'),
        ),
        migrations.CreateModel(
            name='Criterion',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=40)),
                ('position', models.PositiveIntegerField()),
                ('title', models.CharField(max_length=200)),
                ('steps', models.JSONField(blank=True, default=list)),
                ('passing', models.TextField(blank=True)),
                ('failing', models.TextField(blank=True)),
                ('layer', models.CharField(max_length=40)),
                ('weight', models.FloatField(default=1)),
                ('depends_on', models.JSONField(blank=True, default=list)),
                ('mode', models.CharField(blank=True, choices=[('container', 'Container'), ('dev', 'Dev')], max_length=20)),
                ('panes', models.PositiveSmallIntegerField(default=1)),
                ('retired_at', models.DateTimeField(blank=True, null=True)),
                ('task', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='criteria', to='benchmark.task')),
            ],
            options={
                'ordering': ['task_id', 'position'],
            },
        ),
        migrations.CreateModel(
            name='Accommodation',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('kind', models.CharField(choices=[('port', 'Port'), ('variable', 'Variable'), ('preparation', 'Preparation step')], max_length=20)),
                ('name', models.CharField(blank=True, max_length=200)),
                ('value', models.TextField(blank=True)),
                ('reason', models.TextField()),
                ('granted_by', models.CharField(max_length=150)),
                ('granted_at', models.DateTimeField(auto_now_add=True)),
                ('withdrawn_at', models.DateTimeField(blank=True, null=True)),
                ('run', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='benchmark.run')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='accommodations', to='benchmark.study')),
                ('task', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to='benchmark.task')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Transcript',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('owner', models.CharField(blank=True, max_length=64)),
                ('name', models.CharField(max_length=255)),
                ('blob', models.CharField(max_length=64)),
                ('size', models.BigIntegerField()),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='transcripts', to='benchmark.run')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Usage',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('scope', models.CharField(choices=[('delivery', 'First delivery'), ('total', 'Total as imported'), ('correction', 'One correction')], max_length=20)),
                ('cost', models.FloatField(blank=True, null=True)),
                ('input_tokens', models.BigIntegerField(blank=True, null=True)),
                ('output_tokens', models.BigIntegerField(blank=True, null=True)),
                ('cache_read_tokens', models.BigIntegerField(blank=True, null=True)),
                ('cache_write_tokens', models.BigIntegerField(blank=True, null=True)),
                ('cost_source', models.CharField(blank=True, max_length=60)),
                ('from_transcripts', models.BooleanField(default=False)),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='usages', to='benchmark.run')),
            ],
        ),
        migrations.AddConstraint(
            model_name='level',
            constraint=models.UniqueConstraint(fields=('factor', 'name'), name='level_name'),
        ),
        migrations.AddIndex(
            model_name='launch',
            index=models.Index(fields=['status', 'worker'], name='launches_of_worker'),
        ),
        migrations.AddConstraint(
            model_name='revision',
            constraint=models.UniqueConstraint(fields=('run', 'owner', 'number'), name='revision_number'),
        ),
        migrations.AddConstraint(
            model_name='plannedrun',
            constraint=models.UniqueConstraint(fields=('plan', 'position'), name='plan_position'),
        ),
        migrations.AddConstraint(
            model_name='runlevel',
            constraint=models.UniqueConstraint(fields=('run', 'factor'), name='one_level'),
        ),
        migrations.AddConstraint(
            model_name='smoketest',
            constraint=models.UniqueConstraint(fields=('revision', 'mode'), name='one_smoke_test'),
        ),
        migrations.AddConstraint(
            model_name='price',
            constraint=models.UniqueConstraint(fields=('study', 'model'), name='one_price'),
        ),
        migrations.AddConstraint(
            model_name='factor',
            constraint=models.UniqueConstraint(fields=('study', 'name'), name='factor_name'),
        ),
        migrations.AddConstraint(
            model_name='task',
            constraint=models.UniqueConstraint(fields=('study', 'key'), name='task_key'),
        ),
        migrations.AddIndex(
            model_name='run',
            index=models.Index(models.F('study'), django.db.models.functions.text.Lower('name'), models.F('name'), name='runs_as_listed'),
        ),
        migrations.AddConstraint(
            model_name='run',
            constraint=models.UniqueConstraint(fields=('study', 'name'), name='run_name'),
        ),
        migrations.AddConstraint(
            model_name='ratingscale',
            constraint=models.UniqueConstraint(fields=('task', 'key'), name='rating_scale_key'),
        ),
        migrations.AddConstraint(
            model_name='plan',
            constraint=models.UniqueConstraint(fields=('study', 'name'), name='plan_name'),
        ),
        migrations.AddConstraint(
            model_name='criterion',
            constraint=models.UniqueConstraint(fields=('task', 'key'), name='criterion_key'),
        ),
        migrations.AddConstraint(
            model_name='usage',
            constraint=models.UniqueConstraint(condition=models.Q(('scope', 'correction'), _negated=True), fields=('run', 'scope'), name='one_usage'),
        ),
    ]
