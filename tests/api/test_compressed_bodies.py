import gzip
import json

import pytest
from django.test import Client

from tests.support.calls import FAILURE

BODY = json.dumps(FAILURE).encode()
LIMIT = 10 << 20


def post(caller, body, encoding, path="/escalations", **headers):
    headers |= {"Authorization": f"Bearer {caller.token}", "Content-Encoding": encoding}
    return Client().generic("POST", f"/api/v1{path}", body, headers=headers)


@pytest.mark.parametrize("encoding", ["gzip", "GZIP", "x-gzip"])
def test_a_gzip_report_is_the_same_as_a_plain_one(agent, encoding):
    plain = agent.post("/escalations", BODY, key="once").json()
    assert post(agent, gzip.compress(BODY), encoding, **{"Idempotency-Key": "once"}).json() == plain


def test_a_decision_may_be_compressed_too(agent, operator):
    body = gzip.compress(b'{"action": "resolve",') + gzip.compress(b' "result": 42}')
    assert post(operator, body, "gzip", f"/escalations/{agent.escalate()['id']}/decision").json()["result"] == 42


@pytest.mark.parametrize(("size", "status"), [(LIMIT, 201), (LIMIT + 1, 413)])
def test_the_limit_applies_after_decompression(agent, size, status):
    assert post(agent, gzip.compress(BODY.ljust(size), 1), "gzip").status_code == status


@pytest.mark.parametrize(
    "body",
    [b"junk", gzip.compress(BODY)[:-9], gzip.compress(BODY)[:10] + b"\xff" * 20],
    ids=["not gzip", "truncated", "corrupt"],
)
def test_broken_gzip_is_refused_by_name(agent, body):
    response = post(agent, body, "gzip")
    assert (response.status_code, "isn't valid gzip" in response.json()["detail"]) == (400, True)
    assert agent.listed() == []


@pytest.mark.parametrize("encoding", ["br", "deflate", "zstd"])
def test_another_compression_is_refused_by_name(agent, encoding):
    response = post(agent, b"\x00", encoding)
    assert (response.status_code, response["Accept-Encoding"]) == (415, "gzip")
    assert f"Content-Encoding: {encoding}" in response.json()["detail"]


@pytest.mark.parametrize("encoding", ["identity", "UTF-8", ""])
def test_a_value_that_names_no_compression_is_ignored(agent, encoding):
    assert post(agent, b" " + BODY, encoding).status_code == 201


@pytest.mark.parametrize("encoding", ["gzip", "br"])
def test_a_body_that_a_gateway_has_already_decompressed_is_accepted(agent, encoding):
    assert post(agent, BODY, encoding).status_code == 201
