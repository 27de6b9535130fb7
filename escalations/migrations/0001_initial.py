import django.contrib.auth.models
import django.contrib.auth.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import escalations.clock
import escalations.models.escalations
import escalations.models.events
import escalations.models.fields
import escalations.models.incidents.batches
import escalations.models.oncall.messages


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="Queue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", escalations.models.fields.PlainTextField()),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                ("min_confidence", models.FloatField(default=0.5)),
                ("loop_length", models.PositiveIntegerField(default=3)),
                ("attempt_cap", models.PositiveIntegerField(default=8)),
                ("spend_cap_usd", models.FloatField(blank=True, null=True)),
                ("claim_minutes", models.PositiveIntegerField(default=30)),
                ("supervisor_timeout_seconds", models.PositiveIntegerField(default=300)),
                ("error_lines", escalations.models.fields.DocumentField(default=list)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("name",), name="queue_name")],
            },
        ),
        migrations.CreateModel(
            name="User",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                ("last_login", models.DateTimeField(blank=True, null=True, verbose_name="last login")),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        error_messages={"unique": "A user with that username already exists."},
                        help_text="Required. 150 characters or fewer. Letters, digits and @/./+/-/_ only.",
                        max_length=150,
                        unique=True,
                        validators=[django.contrib.auth.validators.UnicodeUsernameValidator()],
                        verbose_name="username",
                    ),
                ),
                ("first_name", models.CharField(blank=True, max_length=150, verbose_name="first name")),
                ("last_name", models.CharField(blank=True, max_length=150, verbose_name="last name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email address")),
                (
                    "is_staff",
                    models.BooleanField(
                        default=False,
                        help_text="Designates whether the user can log into this admin site.",
                        verbose_name="staff status",
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True,
                        help_text="Designates whether this user should be treated as active. Unselect this instead of deleting accounts.",
                        verbose_name="active",
                    ),
                ),
                ("date_joined", models.DateTimeField(default=django.utils.timezone.now, verbose_name="date joined")),
                ("time_zone", models.CharField(blank=True, max_length=64)),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "verbose_name": "user",
                "verbose_name_plural": "users",
                "abstract": False,
            },
            managers=[
                ("objects", django.contrib.auth.models.UserManager()),
            ],
        ),
        migrations.CreateModel(
            name="ChainEnd",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("position", models.BigIntegerField()),
                ("event_id", models.BigIntegerField()),
                ("signature", models.CharField(max_length=56)),
            ],
        ),
        migrations.CreateModel(
            name="Heartbeat",
            fields=[
                ("duty", models.CharField(max_length=50, primary_key=True, serialize=False)),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="TallyProgress",
            fields=[
                ("source", models.CharField(max_length=12, primary_key=True, serialize=False)),
                ("blocks", models.PositiveIntegerField(default=0)),
                ("seal_position", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Advisor",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "queue",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, related_name="advisor", to="escalations.queue"
                    ),
                ),
                ("enabled", models.BooleanField(default=False)),
                ("base_url", escalations.models.fields.PlainTextField()),
                ("model", escalations.models.fields.PlainTextField()),
                ("key", escalations.models.fields.EncryptedTextField(blank=True)),
                ("free_at", models.DateTimeField(default=escalations.clock.now)),
                ("failures_in_a_row", models.PositiveIntegerField(default=0)),
                ("last_asked_at", models.DateTimeField(null=True)),
                ("last_problem", escalations.models.fields.PlainTextField(blank=True)),
            ],
        ),
        migrations.CreateModel(
            name="Agent",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="agents",
                        to="escalations.queue",
                    ),
                ),
                ("name", escalations.models.fields.PlainTextField()),
                (
                    "supervisor",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="supervised",
                        to="escalations.agent",
                    ),
                ),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                ("last_seen_at", models.DateTimeField(null=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("queue", "name"), name="agent_name_in_queue"),
                    models.CheckConstraint(
                        condition=models.Q(("supervisor", models.F("id")), _negated=True),
                        name="agent_is_not_its_own_supervisor",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Cue",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.queue",
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                (
                    "severity",
                    models.PositiveSmallIntegerField(choices=[(1, "low"), (2, "normal"), (3, "high"), (4, "critical")]),
                ),
                ("decided_by_person", models.BooleanField(default=False)),
            ],
            options={
                "indexes": [models.Index(fields=["queue", "-severity", "id"], name="cue_by_urgency")],
            },
        ),
        migrations.CreateModel(
            name="Paging",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.queue",
                    ),
                ),
                ("key", models.CharField(max_length=64)),
                ("thread", models.CharField(max_length=64)),
                (
                    "state",
                    models.CharField(
                        choices=[("active", "Active"), ("paused", "Paused"), ("ended", "Ended")],
                        default="active",
                        max_length=10,
                    ),
                ),
                ("started_at", models.DateTimeField(default=escalations.clock.now)),
                ("ended_at", models.DateTimeField(null=True)),
                ("steps_taken", models.PositiveIntegerField(default=0)),
                ("wake_at", models.DateTimeField(null=True)),
                ("held_until", models.DateTimeField(null=True)),
                (
                    "severity",
                    models.PositiveSmallIntegerField(choices=[(1, "low"), (2, "normal"), (3, "high"), (4, "critical")]),
                ),
                ("open_count", models.PositiveIntegerField(default=0)),
                ("newest_id", models.BigIntegerField(default=0)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["key", "started_at"], name="paging_by_key"),
                    models.Index(condition=models.Q(("wake_at__isnull", False)), fields=["wake_at"], name="paging_due"),
                ],
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("ended_at", None)), fields=("queue", "key"), name="one_paging_at_a_time"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="policies",
                        to="escalations.queue",
                    ),
                ),
                (
                    "severity",
                    models.PositiveSmallIntegerField(choices=[(1, "low"), (2, "normal"), (3, "high"), (4, "critical")]),
                ),
                ("repeats", models.PositiveSmallIntegerField(default=0)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("queue", "severity"), name="one_policy_per_severity")],
            },
        ),
        migrations.CreateModel(
            name="Retention",
            fields=[
                (
                    "queue",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="retention",
                        serialize=False,
                        to="escalations.queue",
                    ),
                ),
                ("days", models.PositiveIntegerField()),
                ("swept_event_id", models.BigIntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="schedules",
                        to="escalations.queue",
                    ),
                ),
                ("name", escalations.models.fields.PlainTextField()),
                ("time_zone", models.CharField(max_length=64)),
                ("days", models.PositiveSmallIntegerField(choices=[(1, "Daily"), (7, "Weekly")])),
                ("first_day", models.DateField()),
                ("handover", models.TimeField()),
                ("feed_version", models.PositiveIntegerField(default=1)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("queue", "name"), name="schedule_name_in_queue")],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("source", models.CharField(max_length=12)),
                ("block", models.PositiveIntegerField()),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="escalations.queue",
                    ),
                ),
                ("day", models.DateField()),
                ("counts", escalations.models.fields.DocumentField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("source", "block", "queue", "day"), name="tally_once")],
            },
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[("resolve", "Resolve"), ("resubmit", "Resubmit"), ("abort", "Abort")], max_length=10
                    ),
                ),
                ("content", escalations.models.fields.DocumentField()),
                ("masked_content", escalations.models.fields.DocumentField()),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                (
                    "public_id",
                    escalations.models.fields.PlainTextField(default=escalations.models.incidents.batches.new_batch_id),
                ),
                ("size", models.PositiveIntegerField()),
                ("canary_count", models.PositiveIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("trying", "Trying"),
                            ("releasing", "Releasing"),
                            ("done", "Done"),
                            ("stopped", "Stopped"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "stop_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("operator", "Operator"),
                            ("canary_failed", "Canary Failed"),
                            ("role_lost", "Role Lost"),
                        ],
                        max_length=20,
                    ),
                ),
                ("ended_at", models.DateTimeField(null=True)),
                ("ended_by_name", escalations.models.fields.PlainTextField(blank=True)),
                ("wave_size", models.PositiveIntegerField(default=0)),
                ("wave_left", models.PositiveIntegerField(default=0)),
                ("next_wave_at", models.DateTimeField(null=True)),
                ("failures_accepted", models.PositiveIntegerField(default=0)),
                ("silence_told", models.BooleanField(default=False)),
                ("needs_author", models.BooleanField(default=False)),
                ("queues", models.ManyToManyField(related_name="batches", to="escalations.queue")),
            ],
            options={
                "indexes": [
                    models.Index(fields=["state"], name="batch_by_state"),
                    models.Index(fields=["created_at", "id"], name="batch_by_time"),
                    models.Index(
                        condition=models.Q(("needs_author", True)), fields=["author"], name="batch_needs_author"
                    ),
                ],
                "constraints": [models.UniqueConstraint(fields=("public_id",), name="batch_public_id")],
            },
        ),
        migrations.CreateModel(
            name="Channel",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "queue",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="channels",
                        to="escalations.queue",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="channels",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("kind", models.CharField(max_length=10)),
                ("name", escalations.models.fields.PlainTextField()),
                ("hint", escalations.models.fields.PlainTextField()),
                ("target", escalations.models.fields.EncryptedTextField()),
                ("secret", escalations.models.fields.EncryptedTextField(blank=True)),
                ("every_event", models.BooleanField(default=False)),
                (
                    "state",
                    models.CharField(
                        choices=[("on", "On"), ("gone", "Gone"), ("removed", "Removed")], default="on", max_length=10
                    ),
                ),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                ("lease", models.UUIDField(null=True)),
                ("busy_until", models.DateTimeField(default=escalations.clock.now)),
            ],
            options={
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("queue", None), ("user", None), _connector="XOR"),
                        name="channel_has_one_owner",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Invitation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "queue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="invitations", to="escalations.queue"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("auditor", "Auditor"), ("operator", "Operator"), ("admin", "Admin")], max_length=10
                    ),
                ),
                ("label", escalations.models.fields.PlainTextField(blank=True)),
                ("digest", models.CharField(max_length=64)),
                (
                    "created_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                ("expires_at", models.DateTimeField()),
                ("accepted_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("digest",), name="invitation_digest")],
            },
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="memberships", to="escalations.queue"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("auditor", "Auditor"), ("operator", "Operator"), ("admin", "Admin")], max_length=10
                    ),
                ),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("user", "queue"), name="one_role_per_queue")],
            },
        ),
        migrations.CreateModel(
            name="Task",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "queue",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="escalations.queue",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tasks",
                        to="escalations.agent",
                    ),
                ),
                ("name", escalations.models.fields.PlainTextField()),
                ("goal", escalations.models.fields.PlainTextField()),
                ("brief_id", escalations.models.fields.PlainTextField(blank=True)),
                ("run_id", escalations.models.fields.PlainTextField(blank=True)),
                ("parent_brief_id", escalations.models.fields.PlainTextField(blank=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("running", "Running"),
                            ("escalated", "Escalated"),
                            ("stopped", "Stopped"),
                            ("completed", "Completed"),
                            ("resolved", "Resolved"),
                            ("aborted", "Aborted"),
                        ],
                        default="running",
                        max_length=10,
                    ),
                ),
                ("attempt_count", models.PositiveIntegerField(default=0)),
                ("round", models.PositiveIntegerField(default=1)),
                ("round_cost_usd", models.FloatField(default=0)),
                ("awaits_outcome", models.BooleanField(default=False)),
                ("needs_person", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                ("updated_at", models.DateTimeField(default=escalations.clock.now)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["queue", "id"], name="task_by_queue"),
                    models.Index(condition=models.Q(("run_id__gt", "")), fields=["run_id"], name="task_by_run"),
                ],
                "constraints": [models.UniqueConstraint(fields=("name", "agent"), name="task_name_in_agent")],
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "agent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tokens",
                        to="escalations.agent",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tokens",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                ("hint", models.CharField(max_length=8)),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                ("last_used_at", models.DateTimeField(null=True)),
                ("revoked_at", models.DateTimeField(null=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("digest",), name="token_digest"),
                    models.CheckConstraint(
                        condition=models.Q(("agent", None), ("user", None), _connector="XOR"),
                        name="token_has_one_holder",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Override",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "schedule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="overrides", to="escalations.schedule"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("start", models.DateTimeField()),
                ("end", models.DateTimeField()),
            ],
            options={
                "ordering": ["id"],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("end__gt", models.F("start"))), name="override_ends_after_it_starts"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "schedule",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="turns", to="escalations.schedule"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="steps", to="escalations.policy"
                    ),
                ),
                ("wait_minutes", models.PositiveSmallIntegerField()),
                ("people", models.ManyToManyField(related_name="+", to=settings.AUTH_USER_MODEL)),
                ("schedules", models.ManyToManyField(related_name="steps", to="escalations.schedule")),
                ("channels", models.ManyToManyField(related_name="steps", to="escalations.channel")),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="BriefRevision",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="briefs",
                        to="escalations.task",
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("content", escalations.models.fields.DocumentField()),
                ("digest", models.CharField(max_length=64)),
                ("source", models.CharField(choices=[("agent", "Agent"), ("decision", "Decision")], max_length=10)),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("task", "number"), name="brief_number_in_task")],
            },
        ),
        migrations.CreateModel(
            name="Escalation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "public_id",
                    escalations.models.fields.PlainTextField(default=escalations.models.escalations.new_public_id),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="escalations",
                        to="escalations.queue",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="escalations",
                        to="escalations.agent",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="escalations", to="escalations.task"
                    ),
                ),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                (
                    "kind",
                    models.CharField(
                        choices=[("failure", "Failure"), ("question", "Question"), ("approval", "Approval")],
                        max_length=10,
                    ),
                ),
                (
                    "brief",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.briefrevision",
                    ),
                ),
                ("question", escalations.models.fields.PlainTextField(blank=True)),
                ("allowed_actions", escalations.models.fields.DocumentField()),
                ("editable", models.BooleanField(default=True)),
                ("result_schema", escalations.models.fields.DocumentField(null=True)),
                ("deadline_at", models.DateTimeField(null=True)),
                ("on_timeout", escalations.models.fields.DocumentField(null=True)),
                ("reason", models.CharField(max_length=30)),
                ("summary", escalations.models.fields.PlainTextField()),
                ("explanation", escalations.models.fields.PlainTextField(blank=True)),
                ("labels", models.JSONField(default=dict)),
                ("extra", escalations.models.fields.DocumentField(null=True)),
                ("error_class", models.CharField(blank=True, max_length=12)),
                ("fingerprint", models.CharField(blank=True, max_length=64)),
                (
                    "severity",
                    models.PositiveSmallIntegerField(
                        choices=[(1, "low"), (2, "normal"), (3, "high"), (4, "critical")], default=2
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("open", "Open"), ("decided", "Decided"), ("withdrawn", "Withdrawn")],
                        default="open",
                        max_length=10,
                    ),
                ),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[("pending", "not known yet"), ("worked", "worked"), ("failed", "failed again")],
                        max_length=10,
                    ),
                ),
                ("outcome_at", models.DateTimeField(null=True)),
                (
                    "waiting_on",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.agent",
                    ),
                ),
                ("waiting_on_until", models.DateTimeField(null=True)),
                (
                    "claimed_by",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("claim_expires_at", models.DateTimeField(null=True)),
                ("first_claimed_at", models.DateTimeField(null=True)),
                (
                    "assigned_to",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("snoozed_until", models.DateTimeField(null=True)),
                ("last_waited_at", models.DateTimeField(null=True)),
                ("waiting_until", models.DateTimeField(null=True)),
                ("fetched_at", models.DateTimeField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["queue", "created_at", "id"], name="escalation_by_queue"),
                    models.Index(fields=["agent", "created_at", "id"], name="escalation_by_agent"),
                    models.Index(
                        condition=models.Q(("state", "open")),
                        fields=["queue", "-severity", "created_at"],
                        name="escalation_open",
                    ),
                    models.Index(
                        condition=models.Q(("state", "open")),
                        fields=[
                            "queue",
                            "fingerprint",
                            "waiting_on",
                            "severity",
                            "created_at",
                            "deadline_at",
                            "snoozed_until",
                            "claim_expires_at",
                            "claimed_by",
                            "assigned_to",
                            "agent",
                            "kind",
                            "reason",
                            "state",
                            "id",
                        ],
                        name="escalation_desk",
                    ),
                    models.Index(fields=["fingerprint", "queue", "state", "id"], name="escalation_by_fingerprint"),
                    models.Index(
                        condition=models.Q(("closed_at__isnull", False)),
                        fields=["queue", "closed_at"],
                        name="escalation_closed",
                    ),
                    models.Index(
                        condition=models.Q(("state", "open"), ("deadline_at__isnull", False)),
                        fields=["deadline_at"],
                        name="due_deadline_at",
                    ),
                    models.Index(
                        condition=models.Q(("state", "open"), ("waiting_on_until__isnull", False)),
                        fields=["waiting_on_until"],
                        name="due_waiting_on_until",
                    ),
                    models.Index(
                        condition=models.Q(("state", "open"), ("claim_expires_at__isnull", False)),
                        fields=["claim_expires_at"],
                        name="due_claim_expires_at",
                    ),
                    models.Index(
                        condition=models.Q(("state", "open"), ("snoozed_until__isnull", False)),
                        fields=["snoozed_until"],
                        name="due_snoozed_until",
                    ),
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("public_id",), name="escalation_public_id"),
                    models.UniqueConstraint(
                        condition=models.Q(("state", "open"), ("kind", "failure")),
                        fields=("task",),
                        name="one_open_failure_per_task",
                    ),
                    models.CheckConstraint(
                        condition=models.Q(
                            models.Q(("state", "open"), ("closed_at", None)),
                            models.Q(models.Q(("state", "open"), _negated=True), ("closed_at__isnull", False)),
                            _connector="OR",
                        ),
                        name="escalation_is_open_until_closed",
                    ),
                ],
            },
        ),
        migrations.CreateModel(
            name="Attempt",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="attempts",
                        to="escalations.task",
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("round", models.PositiveIntegerField()),
                (
                    "brief",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.briefrevision",
                    ),
                ),
                (
                    "escalation",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.escalation",
                    ),
                ),
                ("at", models.DateTimeField(default=escalations.clock.now)),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                ("result", escalations.models.fields.DocumentField(null=True)),
                ("error", escalations.models.fields.DocumentField(null=True)),
                ("operation", escalations.models.fields.DocumentField(null=True)),
                ("evidence", escalations.models.fields.DocumentField(null=True)),
                ("extra", escalations.models.fields.DocumentField(null=True)),
                ("confidence", models.FloatField(null=True)),
                ("cost_usd", models.FloatField(null=True)),
                ("failure_type", models.CharField(blank=True, max_length=12)),
                ("failed", models.BooleanField()),
                ("error_class", models.CharField(blank=True, max_length=12)),
                ("fingerprint", models.CharField(blank=True, max_length=64)),
                ("signature", models.CharField(blank=True, max_length=64)),
                ("operation_name", escalations.models.fields.PlainTextField(blank=True)),
                ("headline", escalations.models.fields.PlainTextField(blank=True)),
                ("verdict", models.CharField(blank=True, max_length=30)),
                ("verdict_line", models.PositiveSmallIntegerField(null=True)),
                ("verdict_reason", escalations.models.fields.PlainTextField(blank=True)),
                ("retry_delay_seconds", models.PositiveIntegerField(default=0)),
                ("suggestion", escalations.models.fields.PlainTextField(blank=True)),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("task", "number"), name="attempt_number_in_task")],
            },
        ),
        migrations.CreateModel(
            name="BatchMember",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "batch",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="escalations.batch",
                    ),
                ),
                (
                    "escalation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batch_members",
                        to="escalations.escalation",
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("remaining", "Remaining"), ("decided", "Decided"), ("skipped", "Skipped")],
                        default="remaining",
                        max_length=10,
                    ),
                ),
                ("is_canary", models.BooleanField(default=False)),
                (
                    "skip_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("approval", "An approval is always decided by itself"),
                            ("decided", "Decided meanwhile"),
                            ("withdrawn", "Withdrawn meanwhile"),
                            ("action_not_allowed", "Its agent doesn’t allow this decision"),
                            ("not_editable", "Its agent forbids amending the brief"),
                            ("patch_unfit", "The amendment doesn’t fit its brief"),
                            ("result_unfit", "The result doesn’t meet its schema"),
                            ("handoff_unfit", "It can’t be handed off to that agent"),
                        ],
                        max_length=20,
                    ),
                ),
                ("last_attempt_seen", models.PositiveIntegerField()),
            ],
            options={
                "indexes": [
                    models.Index(fields=["batch", "state", "id"], name="batch_member_by_state"),
                    models.Index(condition=models.Q(("is_canary", True)), fields=["batch"], name="batch_canaries"),
                ],
                "constraints": [models.UniqueConstraint(fields=("escalation", "batch"), name="once_in_a_batch")],
            },
        ),
        migrations.CreateModel(
            name="Comment",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "escalation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="comments",
                        to="escalations.escalation",
                    ),
                ),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("text", escalations.models.fields.PlainTextField()),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
            ],
        ),
        migrations.CreateModel(
            name="Decision",
            fields=[
                (
                    "escalation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="decision",
                        serialize=False,
                        to="escalations.escalation",
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[("resolve", "Resolve"), ("resubmit", "Resubmit"), ("abort", "Abort")], max_length=10
                    ),
                ),
                ("note", escalations.models.fields.PlainTextField(blank=True)),
                ("message", escalations.models.fields.PlainTextField(blank=True)),
                ("result", escalations.models.fields.DocumentField(null=True)),
                (
                    "brief",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.briefrevision",
                    ),
                ),
                ("handoff", escalations.models.fields.DocumentField(null=True)),
                ("decided_by_type", models.CharField(max_length=12)),
                ("decided_by_id", models.BigIntegerField(null=True)),
                ("decided_by_name", escalations.models.fields.PlainTextField()),
                (
                    "via",
                    models.CharField(
                        choices=[
                            ("page", "the page"),
                            ("api", "the API"),
                            ("batch", "a batch"),
                            ("rule", "a rule"),
                            ("deadline", "the deadline"),
                        ],
                        max_length=10,
                    ),
                ),
                ("last_attempt_seen", models.PositiveIntegerField()),
                ("decided_at", models.DateTimeField(default=escalations.clock.now)),
            ],
            options={
                "indexes": [models.Index(fields=["decided_by_name"], name="decision_by_name")],
                "constraints": [
                    models.CheckConstraint(
                        condition=models.Q(("action", "resubmit"), ("brief", None), _connector="XOR"),
                        name="only_a_resubmit_has_a_brief",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("type", models.CharField(max_length=50)),
                ("at", models.DateTimeField(default=escalations.clock.now)),
                (
                    "queue",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="escalations.queue",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="escalations.task",
                    ),
                ),
                (
                    "escalation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="events",
                        to="escalations.escalation",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                ("actor_type", models.CharField(max_length=12)),
                ("actor_id", models.BigIntegerField(null=True)),
                ("actor_name", escalations.models.fields.PlainTextField()),
                ("data", escalations.models.events.EventDataField(default=dict)),
                ("signature", models.CharField(max_length=56)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["queue", "id"], name="event_by_queue"),
                    models.Index(fields=["type", "id"], name="event_by_type"),
                ],
            },
        ),
        migrations.CreateModel(
            name="IdempotencyRecord",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("scope", models.CharField(max_length=64)),
                ("request_digest", models.CharField(max_length=64)),
                ("status", models.PositiveSmallIntegerField(default=0)),
                ("answer", escalations.models.fields.DocumentField(default=dict)),
                (
                    "escalation",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.escalation",
                    ),
                ),
                (
                    "task",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="idempotency_records",
                        to="escalations.task",
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("scope",), name="idempotency_scope")],
            },
        ),
        migrations.CreateModel(
            name="Rule",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "author",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "action",
                    models.CharField(
                        choices=[("resolve", "Resolve"), ("resubmit", "Resubmit"), ("abort", "Abort")], max_length=10
                    ),
                ),
                ("content", escalations.models.fields.DocumentField()),
                ("masked_content", escalations.models.fields.DocumentField()),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rules",
                        to="escalations.queue",
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64)),
                ("headline", escalations.models.fields.PlainTextField()),
                (
                    "source",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="escalations.escalation",
                    ),
                ),
                (
                    "agent",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.agent",
                    ),
                ),
                ("label_name", escalations.models.fields.PlainTextField(blank=True)),
                ("label_value", escalations.models.fields.PlainTextField(blank=True)),
                ("hourly_limit", models.PositiveIntegerField()),
                ("expires_at", models.DateTimeField()),
                (
                    "suspension",
                    models.CharField(
                        blank=True, choices=[("operator", "Operator"), ("failing", "Failing")], max_length=10
                    ),
                ),
                ("running_since", models.DateTimeField(default=escalations.clock.now)),
            ],
            options={
                "indexes": [models.Index(fields=["queue", "fingerprint", "expires_at"], name="rule_by_fingerprint")],
            },
        ),
        migrations.CreateModel(
            name="SearchDocument",
            fields=[
                (
                    "escalation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="search_document",
                        serialize=False,
                        to="escalations.escalation",
                    ),
                ),
                ("opened_at", models.DateTimeField()),
                ("words", escalations.models.fields.PlainTextField()),
                ("notes", escalations.models.fields.PlainTextField()),
            ],
        ),
        migrations.CreateModel(
            name="StaleDocument",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "escalation",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="escalations.escalation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Suggestion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "escalation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="suggestion",
                        to="escalations.escalation",
                    ),
                ),
                ("model", escalations.models.fields.PlainTextField()),
                ("at", models.DateTimeField(default=escalations.clock.now)),
                ("error_class", models.CharField(blank=True, max_length=12)),
                ("step", models.CharField(blank=True, max_length=30)),
                ("change", escalations.models.fields.PlainTextField(blank=True)),
                ("summary", escalations.models.fields.PlainTextField(blank=True)),
                ("overruled", escalations.models.fields.PlainTextField(blank=True)),
                ("problem", escalations.models.fields.PlainTextField(blank=True)),
                ("tries", models.PositiveSmallIntegerField(default=0)),
                ("final", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Transcript",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "task",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="transcripts", to="escalations.task"
                    ),
                ),
                (
                    "escalation",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="transcripts",
                        to="escalations.escalation",
                    ),
                ),
                ("attempt_number", models.PositiveIntegerField(null=True)),
                ("content", escalations.models.fields.DocumentField()),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
            ],
        ),
        migrations.CreateModel(
            name="TriedDecision",
            fields=[
                (
                    "escalation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="escalations.escalation",
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.queue",
                    ),
                ),
                ("fingerprint", models.CharField(max_length=64)),
                ("gist", models.CharField(max_length=64)),
                ("worked", models.BooleanField()),
                ("at", models.DateTimeField(default=escalations.clock.now)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["queue", "fingerprint", "at"], name="tried_by_fingerprint"),
                    models.Index(fields=["queue", "at"], name="tried_by_time"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Erasure",
            fields=[
                (
                    "task",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="erasure",
                        serialize=False,
                        to="escalations.task",
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="escalations.event",
                    ),
                ),
                ("trimmed_before", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "public_id",
                    models.CharField(default=escalations.models.oncall.messages.new_message_id, max_length=32),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="messages",
                        to="escalations.channel",
                    ),
                ),
                (
                    "queue",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.queue",
                    ),
                ),
                (
                    "escalation",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.escalation",
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="escalations.event",
                    ),
                ),
                ("purpose", models.CharField(max_length=12)),
                ("content", escalations.models.fields.DocumentField(null=True)),
                ("thread", models.CharField(blank=True, max_length=64)),
                (
                    "priority",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Critical"), (1, "Ordinary"), (2, "Event")], default=1
                    ),
                ),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("dropped", "Dropped"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("due_at", models.DateTimeField(default=escalations.clock.now)),
                ("tries", models.PositiveIntegerField(default=0)),
                ("tried_at", models.DateTimeField(null=True)),
                ("error", escalations.models.fields.PlainTextField(blank=True)),
                ("is_failing", models.BooleanField(default=False)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["channel", "id"], name="message_by_channel"),
                    models.Index(fields=["thread", "channel", "id"], name="message_by_thread"),
                    models.Index(
                        condition=models.Q(("state", "pending")),
                        fields=["channel", "priority", "due_at"],
                        name="message_due",
                    ),
                    models.Index(
                        condition=models.Q(("purpose", "digest")),
                        fields=["channel", "tried_at"],
                        name="message_digests",
                    ),
                    models.Index(condition=models.Q(("is_failing", True)), fields=["channel"], name="message_failing"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Seal",
            fields=[
                ("position", models.BigIntegerField(primary_key=True, serialize=False)),
                (
                    "event",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="seal",
                        to="escalations.event",
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
            ],
        ),
        migrations.CreateModel(
            name="RuleHit",
            fields=[
                (
                    "escalation",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="rule_hit",
                        serialize=False,
                        to="escalations.escalation",
                    ),
                ),
                (
                    "rule",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="hits",
                        to="escalations.rule",
                    ),
                ),
                ("at", models.DateTimeField(default=escalations.clock.now)),
            ],
            options={
                "indexes": [models.Index(fields=["rule", "at"], name="rule_hit_by_time")],
            },
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "paging",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="notices", to="escalations.paging"
                    ),
                ),
                (
                    "channel",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="notices",
                        to="escalations.channel",
                    ),
                ),
                (
                    "message",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="escalations.message",
                    ),
                ),
                ("is_news", models.BooleanField()),
                ("is_urgent", models.BooleanField()),
                ("created_at", models.DateTimeField(default=escalations.clock.now)),
                ("due_at", models.DateTimeField(null=True)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["channel", "created_at"], name="notice_by_channel"),
                    models.Index(condition=models.Q(("due_at__isnull", False)), fields=["due_at"], name="notice_due"),
                ],
            },
        ),
    ]
