import pytest

from tests.transcripts.helpers import PNG, parts, read

DATA_URL = f"data:image/png;base64,{PNG}"
URL = "https://example.com/a.png"
BLOCKS = {
    "anthropic": ({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}, PNG),
    "anthropic url": ({"type": "image", "source": {"type": "url", "url": URL}}, URL),
    "openai chat": ({"type": "image_url", "image_url": {"url": DATA_URL}}, DATA_URL),
    "responses": ({"type": "input_image", "image_url": DATA_URL}, DATA_URL),
    "bedrock": ({"image": {"format": "png", "source": {"bytes": PNG}}}, PNG),
    "bedrock s3": ({"image": {"format": "png", "source": {"s3Location": {"uri": "s3://b/a.png"}}}}, ""),
    "gemini": ({"inlineData": {"mimeType": "image/png", "data": PNG}}, PNG),
    "langchain": ({"type": "image", "base64": PNG, "mime_type": "image/png"}, PNG),
    "pydantic ai": ({"kind": "binary", "data": PNG, "media_type": "image/png"}, PNG),
    "pydantic ai url": ({"kind": "image-url", "url": URL}, URL),
    "vercel image": ({"type": "image", "image": PNG}, PNG),
    "vercel file": ({"type": "file", "mediaType": "image/png", "url": DATA_URL}, DATA_URL),
    "autogen": ({"data": PNG}, PNG),
    "opentelemetry blob": ({"type": "blob", "modality": "image", "content": PNG}, PNG),
    "opentelemetry uri": ({"type": "uri", "modality": "image", "uri": URL}, URL),
}


@pytest.mark.parametrize("name", BLOCKS)
def test_a_picture_keeps_its_data_as_sent(name):
    block, expected = BLOCKS[name]
    [part] = parts([{"role": "user", "content": [block]}])
    assert (part.kind, part.label.partition(":")[0], part.content) == ("attachment", "image", expected)


def test_other_files_are_named_without_their_data():
    blocks = [
        {"document": {"format": "pdf", "name": "invoice", "source": {"bytes": "JVBERi0x"}}},
        {"type": "blob", "modality": "audio", "mime_type": "audio/wav", "content": "UklGRg=="},
        {"cachePoint": {"type": "default"}},
        {"type": "file_edit", "patch": "-a\n+b"},
    ]
    assert read([{"role": "user", "content": blocks}]) == [
        "user: <attachment document: invoice>",
        "user: <attachment audio: audio/wav>",
        "user: <json>",
    ]


def test_screenshots_and_generated_pictures_stay_in_their_results():
    screenshot = {"type": "computer_screenshot", "image_url": DATA_URL}
    items = [
        {"type": "computer_call", "call_id": "c1", "actions": [{"type": "click"}]},
        {"type": "computer_call_output", "call_id": "c1", "output": screenshot},
        {"type": "image_generation_call", "id": "g1", "status": "completed", "result": PNG},
    ]
    assert [call.result.content for call in parts(items)] == [screenshot, PNG]
