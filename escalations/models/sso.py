from django.db import models

from escalations import clock
from escalations.models.fields import PlainTextField
from escalations.models.queues import Membership, Queue, Role, User


class Identity(models.Model):
    """A user's account at a single sign-on provider."""

    user = models.ForeignKey(User, models.PROTECT, related_name="identities", db_index=False)
    issuer = PlainTextField()  # Without a trailing slash.
    subject = PlainTextField()
    label = PlainTextField()  # The person's name at the provider. It is shown, and never matched.
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_identity"),
            models.UniqueConstraint(fields=["user", "issuer"], name="one_identity_per_issuer"),
        ]


class GroupMapping(models.Model):
    """Gives a role in a queue to whoever logs in with this group in this claim."""

    queue = models.ForeignKey(Queue, models.PROTECT, related_name="group_mappings", db_index=False)
    claim = PlainTextField()  # A dotted path.
    group = PlainTextField()
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["queue", "claim", "group"], name="one_role_per_group")]


class MappedRole(models.Model):
    """Marks a membership whose role comes from a group. Any other was given by hand."""

    membership = models.OneToOneField(Membership, models.CASCADE, primary_key=True, related_name="mapped_role")
    manual_role = models.CharField(max_length=10, choices=Role, blank=True)  # What remains without the group.


class PasswordsOff(models.Model):
    """Turns password login off while this issuer is the provider. Otherwise a change of provider would lock all out."""

    issuer = PlainTextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer"], name="passwords_off_issuer")]
