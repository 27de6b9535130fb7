"""Messages that are never updated: digests, tests, personal notices and repeated pages."""

from escalations.oncall.message_types import MessageContent
from escalations.oncall.senders.slack import link_block, plain_text
from escalations.slack import blocks
from escalations.slack.cards.parts import Card
from escalations.slack.shown import Shown


def draw_notice(content: MessageContent, channel_id: int) -> Card:
    body = [blocks.header(content.subject) if content.items else blocks.section(content.subject)]
    for item in content.items:
        button = blocks.button("show", "Decide here", Shown(case=item.id, channel=channel_id).encode())
        body.append(blocks.section(item.summary, 300) | {"accessory": button})
        body.append(link_block(item.url, f"Open {item.id}", plain_text(item.facts, 200)))
    if content.omitted or not content.items:
        body.append(link_block(content.url, f"And {content.omitted:,} more" if content.omitted else "Open"))
    return Card(content.subject, body)


def draw_test(content: MessageContent) -> Card:
    """Its button tests the way back from Slack, and lets people link their accounts before any real page."""
    button = blocks.button("link", "Link my account", "link")
    return Card(content.subject, [blocks.section(content.subject), *blocks.actions([button])])


def draw_reminder(content: MessageContent) -> Card:
    """It quotes nothing, because it isn't redrawn when a task is erased."""
    text = f"[{content.queue}] Paging again: this still needs a decision. Its severity is {content.severity}."
    return Card(text, [blocks.section(text), link_block(content.url, "Open")])
