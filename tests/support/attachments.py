import base64

# One transparent pixel.
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
TRACE_ID = "4bf92f3577b34da6a3ce929d0e0e4736"


def as_base64(data, name="file", **fields):
    return {"name": name, "base64": base64.b64encode(data).decode(), **fields}


def attached(name):
    """An attachment, a link and a trace that `name` identifies."""
    return {
        "attachments": [{"name": name, "text": f"The log of {name}"}],
        "links": [{"title": name, "url": f"https://ci.example/{name}"}],
        "trace_id": trace_id_of(name),
    }


def trace_id_of(name):
    return name.encode().hex().ljust(32, "0")


def download(caller, attachment):
    return caller.get(attachment["url"].partition("/api/v1")[2])


def names(caller, escalation):
    """The names of its attachments from `attached`, whose links and trace must agree."""
    case = caller.read(escalation)
    found = [attachment["name"] for attachment in case["attachments"]]
    assert [link["title"] for link in case["links"]] == found
    assert case["trace_id"] == (trace_id_of(found[-1]) if found else None)
    return found
