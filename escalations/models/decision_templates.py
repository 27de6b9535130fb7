from functools import cached_property

from django.db import models

from escalations import clock
from escalations.cases.decision_templates import DecisionTemplate
from escalations.models.decisions import Action
from escalations.models.fields import DocumentField
from escalations.models.queues import User


class DecisionTemplateMixin(models.Model):
    """A person's decision, stored to be applied to many escalations."""

    author = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    action = models.CharField(max_length=10, choices=Action)
    content = DocumentField()  # Includes secrets, so never display it.
    masked_content = DocumentField()
    created_at = models.DateTimeField(default=clock.now)

    class Meta:
        abstract = True

    @cached_property
    def template(self) -> DecisionTemplate:
        return DecisionTemplate.from_json(self.content)

    @cached_property
    def masked_template(self) -> DecisionTemplate:
        return DecisionTemplate.from_json(self.masked_content)
