import base64
import json

import pytest

from tests.support.attachments import PNG
from tests.support.callers import case_path

BLOCK = {"type": "image", "source": {"type": "base64", "data": base64.b64encode(PNG).decode()}}
MESSAGES = [{"role": "user", "content": "Open it"}, {"role": "user", "content": [BLOCK]}]
LINES = "\n".join(map(json.dumps, MESSAGES))


@pytest.mark.parametrize(
    "transcript",
    [json.dumps(MESSAGES), LINES, f"\ufeff{LINES}", f"Starting\n{LINES}"],
    ids=["JSON", "JSON Lines", "after a BOM", "after plain text"],
)
def test_a_picture_in_a_transcript_sent_as_text_is_served(agent, operator, transcript):
    image = operator.page(case_path(agent.escalate(transcript=transcript))).css_first("#transcript img")

    assert operator.pages.get(image.attrs["src"]).content == PNG


def test_a_secret_between_colour_codes_is_masked_in_errors_and_transcripts(agent):
    text = f"using \x1b[32mghp_{'a1B2' * 9}\x1b[0m and \x1b[1mpassword\x1b[0m=hunter2x9"
    masked = "using \x1b[32m[REDACTED]\x1b[0m and \x1b[1mpassword\x1b[0m=[REDACTED]"

    escalation = agent.escalate(error=text, transcript=[text])

    assert agent.read(escalation)["attempts"][0]["error"]["message"] == masked
    assert agent.get(f"/escalations/{escalation['id']}/transcript").json() == {"transcript": [masked]}
