import benchmark.studies.models
import django.contrib.auth.validators
import django.db.models.deletion
import django.db.models.functions.text
import django.utils.timezone
import grading.exchange.exports.models
import grading.exchange.imports.models
import grading.scoring.models
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
        ('benchmark', '0001_initial'),
        ('sessions', '0001_initial'),
    ]

    operations = [
        migrations.CreateModel(
            name='Lineup',
            fields=[
                ('study', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='+', serialize=False, to='benchmark.study')),
                ('stamp', models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name='Person',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('password', models.CharField(max_length=128, verbose_name='password')),
                ('last_login', models.DateTimeField(blank=True, null=True, verbose_name='last login')),
                ('username', models.CharField(max_length=150, unique=True, validators=[django.contrib.auth.validators.UnicodeUsernameValidator()])),
                ('is_owner', models.BooleanField(default=False)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
            ],
            options={
                'ordering': ['username'],
                'constraints': [models.UniqueConstraint(django.db.models.functions.text.Lower('username'), name='username_in_any_case')],
            },
        ),
        migrations.CreateModel(
            name='ApiToken',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=100)),
                ('token_hash', models.CharField(max_length=64, unique=True)),
                ('ending', models.CharField(max_length=4)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('last_used_at', models.DateTimeField(blank=True, null=True)),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tokens', to=settings.AUTH_USER_MODEL)),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Cell',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(max_length=64)),
                ('size', models.PositiveIntegerField(default=0)),
                ('vacant', models.IntegerField(default=0)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='benchmark.study')),
            ],
        ),
        migrations.CreateModel(
            name='Check',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.SlugField(max_length=60)),
                ('name', models.CharField(max_length=100)),
                ('layers', models.JSONField(blank=True, default=list)),
                ('criteria', models.JSONField(blank=True, default=list)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='checks', to='benchmark.study')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Grading',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('grader_name', models.CharField(max_length=150)),
                ('uid', models.CharField(default=benchmark.studies.models.new_uid, max_length=16)),
                ('code', models.CharField(default=grading.scoring.models.new_code, max_length=20, unique=True)),
                ('owner_key', models.CharField(default=grading.scoring.models.new_owner_key, max_length=64, unique=True)),
                ('place', models.PositiveSmallIntegerField(blank=True, null=True)),
                ('state', models.CharField(choices=[('open', 'Open'), ('submitted', 'Submitted'), ('passed-on', 'Passed on'), ('abandoned', 'Returned to the pool')], default='open', max_length=20)),
                ('kind', models.CharField(choices=[('regular', 'Regular'), ('repeat', 'Repeat'), ('calibration', 'Calibration'), ('preview', 'Preview')], default='regular', max_length=20)),
                ('first_delivery_only', models.BooleanField(default=False)),
                ('imported', models.BooleanField(default=False)),
                ('blind', models.BooleanField(default=False)),
                ('handled_identifying_material', models.BooleanField(default=False)),
                ('could_tell', models.TextField(blank=True)),
                ('debrief_due', models.BooleanField(default=False)),
                ('reopened_for', models.JSONField(blank=True, default=list)),
                ('round', models.PositiveIntegerField(default=0)),
                ('write_keys', models.JSONField(blank=True, default=list)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('active_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('submitted_at', models.DateTimeField(blank=True, null=True)),
                ('grader', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.PROTECT, related_name='gradings', to=settings.AUTH_USER_MODEL)),
                ('guess', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='benchmark.level')),
                ('guessed_factor', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='benchmark.factor')),
                ('revision', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='benchmark.revision')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='gradings', to='benchmark.run')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='gradings', to='benchmark.study')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Correction',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveIntegerField()),
                ('message', models.TextField()),
                ('unmasked', models.TextField(blank=True)),
                ('state', models.CharField(choices=[('draft', 'Draft'), ('queued', 'Queued'), ('sent', 'Sent'), ('answered', 'Answered'), ('withdrawn', 'Withdrawn')], default='draft', max_length=20)),
                ('route', models.CharField(blank=True, choices=[('recorded', 'Recorded'), ('relay', 'Relay'), ('automatic', 'Automatic')], max_length=20)),
                ('round', models.PositiveIntegerField(blank=True, null=True)),
                ('reply', models.TextField(blank=True)),
                ('fault', models.TextField(blank=True)),
                ('taken_up_by', models.CharField(blank=True, max_length=150)),
                ('version', models.PositiveIntegerField(default=0)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('queued_at', models.DateTimeField(blank=True, null=True)),
                ('sent_at', models.DateTimeField(blank=True, null=True)),
                ('answered_at', models.DateTimeField(blank=True, null=True)),
                ('asked_of', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='benchmark.revision')),
                ('criteria', models.ManyToManyField(blank=True, related_name='corrections', to='benchmark.criterion')),
                ('result', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='benchmark.revision')),
                ('transcripts', models.ManyToManyField(blank=True, related_name='corrections', to='benchmark.transcript')),
                ('usage', models.OneToOneField(blank=True, null=True, on_delete=django.db.models.deletion.SET_NULL, related_name='+', to='benchmark.usage')),
                ('grading', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='corrections', to='grading.grading')),
            ],
            options={
                'ordering': ['grading_id', 'number'],
            },
        ),
        migrations.CreateModel(
            name='Calibration',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='calibration', to='benchmark.run')),
                ('known', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='grading.grading')),
            ],
        ),
        migrations.CreateModel(
            name='HistoryEntry',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('actor', models.CharField(blank=True, max_length=150)),
                ('action', models.CharField(max_length=60)),
                ('subject', models.CharField(blank=True, max_length=255)),
                ('before', models.JSONField(blank=True, null=True)),
                ('after', models.JSONField(blank=True, null=True)),
                ('reason', models.TextField(blank=True)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('grading', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='history', to='grading.grading')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='history', to='benchmark.study')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Mark',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('outcome', models.CharField(blank=True, choices=[('first-try', 'First try'), ('after-one-correction', 'After one correction'), ('broken', 'Broken'), ('not-judged', 'Not judged')], max_length=30)),
                ('note', models.TextField(blank=True)),
                ('reason', models.TextField(blank=True)),
                ('worked_in_the_end', models.BooleanField(default=False)),
                ('regression', models.BooleanField(default=False)),
                ('failed_rounds', models.JSONField(blank=True, default=list)),
                ('passed_rounds', models.JSONField(blank=True, default=list)),
                ('mode', models.CharField(blank=True, choices=[('container', 'Container'), ('dev', 'Dev')], max_length=20)),
                ('version', models.PositiveIntegerField(default=0)),
                ('updated_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('blocked_by', models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='benchmark.criterion')),
                ('criterion', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='marks', to='benchmark.criterion')),
                ('grading', models.ForeignKey(db_index=False, on_delete=django.db.models.deletion.CASCADE, related_name='marks', to='grading.grading')),
                ('revision', models.ForeignKey(blank=True, db_index=False, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='benchmark.revision')),
            ],
        ),
        migrations.CreateModel(
            name='Decision',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('outcome', models.CharField(choices=[('first-try', 'First try'), ('after-one-correction', 'After one correction'), ('broken', 'Broken'), ('not-judged', 'Not judged')], max_length=30)),
                ('blocked', models.BooleanField(default=False)),
                ('among', models.JSONField()),
                ('blind', models.BooleanField()),
                ('reason', models.TextField(blank=True)),
                ('at', models.DateTimeField(default=django.utils.timezone.now)),
                ('adjudicator', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='decisions', to=settings.AUTH_USER_MODEL)),
                ('criterion', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='decisions', to='benchmark.criterion')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='decisions', to='benchmark.run')),
                ('mark', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='grading.mark')),
            ],
        ),
        migrations.CreateModel(
            name='Membership',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('role', models.CharField(choices=[('lead', 'Lead'), ('grader', 'Grader'), ('adjudicator', 'Adjudicator'), ('exporter', 'Exporter')], max_length=20)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='memberships', to='benchmark.study')),
            ],
        ),
        migrations.CreateModel(
            name='NamedModels',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('names', models.JSONField(blank=True, default=list)),
                ('transcript', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='named_models', to='benchmark.transcript')),
            ],
        ),
        migrations.CreateModel(
            name='Pane',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('number', models.PositiveSmallIntegerField()),
                ('resets', models.PositiveIntegerField(default=0)),
                ('launch', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='panes', to='benchmark.launch')),
            ],
        ),
        migrations.CreateModel(
            name='PreparedExport',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('table', models.CharField(max_length=40)),
                ('format', models.CharField(max_length=20)),
                ('blinded', models.BooleanField(default=False)),
                ('where', models.JSONField(blank=True, default=dict)),
                ('state', models.CharField(choices=[('waiting', 'Waiting'), ('ready', 'Ready'), ('failed', 'Failed')], default='waiting', max_length=10)),
                ('problem', models.TextField(blank=True)),
                ('size', models.BigIntegerField(blank=True, null=True)),
                ('folder_name', models.CharField(default=grading.exchange.exports.models.new_folder_name, max_length=32, unique=True)),
                ('created_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='prepared_exports', to='benchmark.study')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Rating',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('value', models.PositiveSmallIntegerField()),
                ('grading', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='ratings', to='grading.grading')),
                ('scale', models.ForeignKey(on_delete=django.db.models.deletion.RESTRICT, related_name='ratings', to='benchmark.ratingscale')),
            ],
        ),
        migrations.CreateModel(
            name='RemovedLevel',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('name', models.CharField(max_length=200)),
                ('of_a_model', models.BooleanField(default=False)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='removed_levels', to='benchmark.study')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Repeat',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('due_at', models.DateTimeField()),
                ('of', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, related_name='repeat', to='grading.grading')),
            ],
        ),
        migrations.CreateModel(
            name='Scan',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('terms_digest', models.CharField(max_length=64)),
                ('findings', models.JSONField(blank=True, default=list)),
                ('artifact', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='benchmark.artifact')),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='scans', to='benchmark.study')),
            ],
        ),
        migrations.CreateModel(
            name='Screenshot',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('blob', models.CharField(max_length=64)),
                ('content_type', models.CharField(max_length=40)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('mark', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='screenshots', to='grading.mark')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Seal',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('broken_at', models.DateTimeField(blank=True, null=True)),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='seals', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='seals', to='benchmark.study')),
            ],
        ),
        migrations.CreateModel(
            name='SignInLink',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('token_hash', models.CharField(max_length=64, unique=True)),
                ('expires_at', models.DateTimeField()),
                ('used_at', models.DateTimeField(blank=True, null=True)),
                ('created_at', models.DateTimeField(auto_now_add=True)),
                ('issued_by', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('person', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.CASCADE, related_name='links', to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name='TermChoice',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('text', models.CharField(max_length=200)),
                ('exempt', models.BooleanField(default=False)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='term_choices', to='benchmark.study')),
            ],
            options={
                'ordering': ['id'],
            },
        ),
        migrations.CreateModel(
            name='Ticket',
            fields=[
                ('run', models.OneToOneField(on_delete=django.db.models.deletion.CASCADE, primary_key=True, related_name='ticket', serialize=False, to='benchmark.run')),
                ('lot', models.BigIntegerField()),
                ('quota', models.PositiveSmallIntegerField()),
                ('vacant', models.BooleanField()),
                ('cell', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='tickets', to='grading.cell')),
            ],
        ),
        migrations.CreateModel(
            name='Upload',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('key', models.CharField(default=grading.exchange.imports.models.new_upload_key, max_length=32, unique=True)),
                ('files', models.JSONField(default=dict)),
                ('task', models.CharField(blank=True, max_length=60)),
                ('sheet_marks', models.BooleanField(default=True)),
                ('state', models.CharField(choices=[('checking', 'Checking'), ('ready', 'Ready to import'), ('importing', 'Importing'), ('imported', 'Imported'), ('refused', 'Has problems')], default='checking', max_length=20)),
                ('stage', models.CharField(blank=True, max_length=300)),
                ('percent', models.PositiveSmallIntegerField(blank=True, null=True)),
                ('summary', models.JSONField(blank=True, default=dict)),
                ('problems', models.JSONField(blank=True, default=list)),
                ('problem_count', models.PositiveIntegerField(default=0)),
                ('changed_at', models.DateTimeField(default=django.utils.timezone.now)),
                ('person', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to=settings.AUTH_USER_MODEL)),
                ('study', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='uploads', to='benchmark.study')),
            ],
            options={
                'ordering': ['-id'],
            },
        ),
        migrations.CreateModel(
            name='Visit',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('pane', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='visits', to='grading.pane')),
                ('session', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='+', to='sessions.session')),
            ],
        ),
        migrations.CreateModel(
            name='Adjudication',
            fields=[
                ('id', models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name='ID')),
                ('code', models.CharField(default=grading.scoring.models.new_code, max_length=20, unique=True)),
                ('owner_key', models.CharField(default=grading.scoring.models.new_owner_key, max_length=64, unique=True)),
                ('opened_at', models.DateTimeField(blank=True, null=True)),
                ('adjudicator', models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, related_name='adjudications', to=settings.AUTH_USER_MODEL)),
                ('revision', models.ForeignKey(blank=True, null=True, on_delete=django.db.models.deletion.RESTRICT, related_name='+', to='benchmark.revision')),
                ('run', models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, related_name='adjudications', to='benchmark.run')),
            ],
            options={
                'constraints': [models.UniqueConstraint(fields=('run', 'adjudicator'), name='one_adjudication')],
            },
        ),
        migrations.AddConstraint(
            model_name='cell',
            constraint=models.UniqueConstraint(fields=('study', 'key'), name='one_cell'),
        ),
        migrations.AddConstraint(
            model_name='check',
            constraint=models.UniqueConstraint(fields=('study', 'key'), name='check_key'),
        ),
        migrations.AddIndex(
            model_name='grading',
            index=models.Index(fields=['grader', 'study', 'state', 'kind', 'imported', 'run'], name='gradings_of_grader'),
        ),
        migrations.AddIndex(
            model_name='grading',
            index=models.Index(fields=['study', 'state'], name='gradings_in_state'),
        ),
        migrations.AddIndex(
            model_name='grading',
            index=models.Index(condition=models.Q(('debrief_due', True)), fields=['grader', 'study'], name='debriefs_due'),
        ),
        migrations.AddConstraint(
            model_name='grading',
            constraint=models.UniqueConstraint(fields=('run', 'place'), name='one_per_place'),
        ),
        migrations.AddConstraint(
            model_name='correction',
            constraint=models.UniqueConstraint(fields=('grading', 'number'), name='correction_number'),
        ),
        migrations.AddConstraint(
            model_name='correction',
            constraint=models.UniqueConstraint(condition=models.Q(('state', 'sent')), fields=('grading',), name='one_in_flight'),
        ),
        migrations.AddIndex(
            model_name='historyentry',
            index=models.Index(fields=['study', 'grading', 'id'], name='history_of_study'),
        ),
        migrations.AddIndex(
            model_name='mark',
            index=models.Index(condition=models.Q(('blocked_by__isnull', False)), fields=['blocked_by'], name='mark_blocked_by'),
        ),
        migrations.AddIndex(
            model_name='mark',
            index=models.Index(condition=models.Q(('revision__isnull', False)), fields=['revision'], name='mark_revision'),
        ),
        migrations.AddConstraint(
            model_name='mark',
            constraint=models.UniqueConstraint(fields=('grading', 'criterion'), name='one_mark'),
        ),
        migrations.AddConstraint(
            model_name='decision',
            constraint=models.UniqueConstraint(fields=('run', 'criterion'), name='one_decision'),
        ),
        migrations.AddConstraint(
            model_name='membership',
            constraint=models.UniqueConstraint(fields=('study', 'person', 'role'), name='one_membership'),
        ),
        migrations.AddConstraint(
            model_name='pane',
            constraint=models.UniqueConstraint(fields=('launch', 'number'), name='one_pane'),
        ),
        migrations.AddConstraint(
            model_name='rating',
            constraint=models.UniqueConstraint(fields=('grading', 'scale'), name='one_rating'),
        ),
        migrations.AddConstraint(
            model_name='rating',
            constraint=models.CheckConstraint(condition=models.Q(('value__range', (1, 5))), name='rating_range'),
        ),
        migrations.AddConstraint(
            model_name='scan',
            constraint=models.UniqueConstraint(fields=('study', 'artifact'), name='one_scan'),
        ),
        migrations.AddConstraint(
            model_name='seal',
            constraint=models.UniqueConstraint(fields=('study', 'person'), name='one_seal'),
        ),
        migrations.AddIndex(
            model_name='ticket',
            index=models.Index(condition=models.Q(('vacant', True)), fields=['cell', 'lot'], name='vacant_tickets'),
        ),
        migrations.AddConstraint(
            model_name='visit',
            constraint=models.UniqueConstraint(fields=('pane', 'session'), name='one_visit'),
        ),
    ]
