from django.db.models import TextChoices


class EventType(TextChoices):
    """Each label follows the actor's name in the log. A field in braces comes from the event's data."""

    # Tasks and escalations
    ATTEMPT_REPORTED = "attempt.reported", "reported attempt {attempt}, and triage said {verdict}"
    OPENED = "escalation.opened", "opened it"
    JOINED = "escalation.joined", "reported attempt {attempt}, which joined it"
    SEVERITY_CHANGED = "escalation.severity_changed", "changed the severity from {from} to {to}"
    SENT_TO_SUPERVISOR = "escalation.sent_to_supervisor", "sent it to the supervisor {to}"
    PASSED = "escalation.passed", "passed it from {from} to {to}"
    DECIDED = "escalation.decided", "decided to {action}, by {via}"
    HANDED_OFF = "escalation.handed_off", "handed it off from {from} to {to}"
    WITHDRAWN = "escalation.withdrawn", "withdrew it"
    CLAIMED = "escalation.claimed", "claimed it"
    RELEASED = "escalation.released", "released the claim"
    CLAIM_LAPSED = "escalation.claim_lapsed", "released the claim, which had lapsed"
    ASSIGNED = "escalation.assigned", "assigned it to {to}"
    SNOOZED = "escalation.snoozed", "snoozed it until {until}"
    UNSNOOZED = "escalation.unsnoozed", "ended the snooze"
    COMMENTED = "escalation.commented", "commented"
    DECISION_HELD = "decision.held", "chose to {action}, with time to undo it"
    DECISION_UNDONE = "decision.undone", "undid the decision before it was final"
    DECISION_CANCELLED = "decision.cancelled", "cancelled the held decision of {author}"
    DECISION_FETCHED = "decision.fetched", "fetched the decision"
    DECISION_TAKEN = "decision.taken", "took the decision, to carry it out"
    DECISION_UNFETCHED = "decision.unfetched", "noted that the agent hasn’t fetched the decision of {decider}"
    DECISION_OUTCOME = "decision.outcome", "reported the outcome: {outcome}"
    PAGED = "escalation.paged", "paged {person} on {channel}"
    ADVISED = "escalation.advised", "got a suggestion from the model {model}"
    PARKED = "escalation.parked", "parked the task until there is a decision"
    TASK_ROUTED = "task.routed", "routed turn {turn} from {from} to {to}"
    TASK_ABORTED = "task.aborted", "ended the team’s task, as turn {turn} was aborted or withdrawn"
    TASK_ERASED = "task.erased", "erased the task’s content (reference: {reference})"
    # Approvers
    VOTE_CAST = "approval.vote_cast", "voted to {action}, by {via}"
    VOTE_WITHDRAWN = "approval.vote_withdrawn", "took back their vote"
    VOTE_VOIDED = "approval.vote_voided", "voided the vote of {voter}, who may no longer approve"
    APPROVERS_NAMED = "approval.approvers_named", "named the approvers {approvers}, with {approvals_required} required"
    TOOL_APPROVERS_SET = (
        "queue.tool_approvers_set",
        "set the approvers of {tool} to {approvers}, with {approvals_required} required",
    )
    TOOL_APPROVERS_REMOVED = "queue.tool_approvers_removed", "removed the approvers of {tool}"
    # Callbacks
    CALLBACK_DELIVERED = "callback.delivered", "called the agent back at {host}"
    CALLBACK_FAILING = "callback.failing", "couldn’t call the agent back at {host}, and keeps trying: {error}"
    CALLBACK_FAILED = "callback.failed", "gave up calling the agent back at {host}: {error}"
    CALLBACK_DROPPED = "callback.dropped", "stopped calling the agent back at {host}, as its run has ended"
    # Batches and rules
    BATCH_STARTED = "batch.started", "started the batch {batch}, to {action} {size}"
    BATCH_RELEASED = "batch.released", "released the rest of the batch {batch}"
    BATCH_STOPPED = "batch.stopped", "stopped the batch {batch}"
    BATCH_FINISHED = "batch.finished", "finished the batch {batch}: {decided} decided, {skipped} skipped"
    BATCH_CANARIES_SILENT = (
        "batch.canaries_silent",
        "noted that canaries of the batch {batch} haven’t reported back: {silent}",
    )
    BATCH_UNFETCHED = "batch.unfetched", "noted that decisions of the batch {batch} haven’t been fetched: {unfetched}"
    RULE_CREATED = "rule.created", "made rule {rule}, to {action}, until {expires_at}"
    RULE_RENEWED = "rule.renewed", "renewed rule {rule} until {expires_at}"
    RULE_SUSPENDED = "rule.suspended", "suspended rule {rule}"
    RULE_NARROWED = "rule.narrowed", "narrowed rule {rule}, replacing it with {rules}"
    RULE_ENDED = "rule.ended", "ended rule {rule}"
    # Outages
    OUTAGE_STARTED = "outage.started", "recognised outage {outage}"
    OUTAGE_JOINED = "outage.joined", "held it in outage {outage}"
    OUTAGE_LEFT = "outage.left", "took it out of outage {outage}, as {why}"
    OUTAGE_RELEASED = "outage.released", "released the tasks of outage {outage}"
    OUTAGE_RELAPSED = "outage.relapsed", "held the tasks of outage {outage} again, as one failed"
    OUTAGE_OVERDUE = "outage.overdue", "noted that outage {outage} has outlasted the queue’s limit"
    OUTAGE_ENDED = "outage.ended", "ended outage {outage}, which had no tasks left"
    OUTAGE_UNFETCHED = "outage.unfetched", "noted that resubmits of outage {outage} haven’t been fetched: {unfetched}"
    # People, agents and keys
    SECRET_KEY_ADOPTED = "secret_key.adopted", "began to use this secret key"
    USER_CREATED = "user.created", "created the user {user}"
    USER_LOGGED_IN = "user.logged_in", "logged in from {address}"
    USER_LOGGED_OUT = "user.logged_out", "logged out"
    USER_LOGIN_FAILED = "user.login_failed", "refused a login as {user} from {address}"
    USER_LOCKED_OUT = "user.locked_out", "locked out {user} at {address}"
    USER_UNLOCKED = "user.unlocked", "unlocked {user}"
    USER_PASSWORD_CHANGED = "user.password_changed", "changed the password of {user}"
    USER_RENAMED = "user.renamed", "changed their name from {from} to {to}"
    USER_TIME_ZONE_SET = "user.time_zone_set", "set their time zone to {time_zone}"
    ADDRESS_LOCKED_OUT = "address.locked_out", "locked out every name at {address}, after {failures} failed logins"
    ADDRESS_UNLOCKED = "address.unlocked", "unlocked the address {address}"
    ADDRESS_MUTED = "address.muted", "stopped recording each failed login from {address} until {until}"
    MEMBER_ADDED = "member.added", "added {user} as {role}"
    MEMBER_REMOVED = "member.removed", "removed the {role} {user}"
    MEMBER_ROLE_CHANGED = "member.role_changed", "changed the role of {user} from {from} to {to}"
    INVITATION_CREATED = "invitation.created", "made invitation {invitation}, for an {role}"
    INVITATION_ACCEPTED = "invitation.accepted", "accepted invitation {invitation}, as {role}"
    INVITATION_REVOKED = "invitation.revoked", "revoked invitation {invitation}"
    AGENT_REGISTERED = "agent.registered", "registered the agent {agent}"
    AGENT_SUPERVISOR_CHANGED = "agent.supervisor_changed", "changed the supervisor of {agent} from {from} to {to}"
    AGENT_CALLBACK_SECRET_REPLACED = "agent.callback_secret_replaced", "replaced the callback secret of {agent}"
    TOKEN_CREATED = "token.created", "created token {token}, for {holder}"
    TOKEN_REVOKED = "token.revoked", "revoked token {token}, of {holder}"
    # Queue settings
    QUEUE_CREATED = "queue.created", "created the queue {name}"
    QUEUE_EXPORTED = "queue.exported", "exported escalations as {format}"
    QUEUE_LIMITS_CHANGED = "queue.limits_changed", "changed the limits: {changes}"
    QUEUE_OUTAGES_CHANGED = "queue.outages_changed", "changed the settings for outages: {changes}"
    QUEUE_ERROR_LINE_ADDED = "queue.error_line_added", "added an error line for the class {error_class}"
    QUEUE_ERROR_LINE_REMOVED = "queue.error_line_removed", "removed an error line for the class {error_class}"
    QUEUE_RETENTION_CHANGED = "queue.retention_changed", "set the days of retention to {to}"
    QUEUE_RETENTION_APPLIED = "queue.retention_applied", "dropped bulky content from before {before} (tasks: {tasks})"
    QUEUE_TRACE_URL_CHANGED = "queue.trace_url_changed", "linked traces to {host}"
    ADVISOR_CONFIGURED = "advisor.configured", "set the advisor to {model} at {host}"
    # Slack
    SLACK_CONNECTED = "slack.connected", "connected the Slack app {app} in {workspace}, over {transport}"
    SLACK_DISCONNECTED = "slack.disconnected", "disconnected the Slack app {app} in {workspace}"
    SLACK_LINKED = "slack.linked", "linked the Slack user {slack_user} to {user}"
    SLACK_UNLINKED = "slack.unlinked", "unlinked the Slack user {slack_user} from {user}"
    # On-call
    CHANNEL_ADDED = "channel.added", "added the channel {channel}"
    CHANNEL_CHANGED = "channel.changed", "changed the channel {channel}"
    CHANNEL_REMOVED = "channel.removed", "removed the channel {channel}"
    CHANNEL_TESTED = "channel.tested", "tested the channel {channel}"
    CHANNEL_ENABLED = "channel.enabled", "turned on the channel {channel}"
    CHANNEL_DISABLED = "channel.disabled", "turned off the channel {channel}"
    DIGEST_SENT = "digest.sent", "sent a digest on {channel}"
    POLICY_SAVED = "policy.saved", "saved the policy for {severity} severity"
    POLICY_DELETED = "policy.deleted", "deleted the policy for {severity} severity"
    SCHEDULE_SAVED = "schedule.saved", "saved the schedule {schedule}, with {people}"
    SCHEDULE_DELETED = "schedule.deleted", "deleted the schedule {schedule}"
    SCHEDULE_FEEDS_REVOKED = "schedule.feeds_revoked", "revoked the calendar feeds of the schedule {schedule}"
    OVERRIDE_ADDED = "override.added", "put {person} on call in {schedule} from {start} to {end}"
    OVERRIDE_REMOVED = "override.removed", "removed the override of {person} in {schedule} from {start} to {end}"


# The events of one escalation whose `action` is worded differently for an approval.
WITH_ACTION = (EventType.DECIDED, EventType.DECISION_HELD, EventType.VOTE_CAST)
# The events that change an open approval's votes or approvers.
CHANGE_STANDING = (EventType.VOTE_CAST, EventType.VOTE_WITHDRAWN, EventType.VOTE_VOIDED, EventType.APPROVERS_NAMED)
