"""JSON documents that a careless round trip would change."""

SECRET = "sk-proj-" + "Zq7x" * 10

# A string, because Python's json would reformat some of these numbers.
DELICATE_BRIEF = (
    '{"zeta":1,"task":"Pay the invoices","id":3544790567247868102,"one":1.0,"price":19.90,"power":1e3,'
    '"fine":0.12345678901234567890123,"no":false,"nothing":null,"code":"007","empty":"","lines":"a\\r\\nb\\nc\\r",'
    '"nul":"a\\u0000b","half":"\\ud83d","spelled":"\\\\u0000","script":"日本語 🙂 عربى",'
    f'"context":{{"b":[1,[]],"a":{{}},"api_key":"{SECRET}"}},"alpha":2}}'
)


def report_with(brief, **fields):
    extra = "".join(f',"{name}":{value}' for name, value in fields.items())
    return f'{{"brief":{brief}{extra}}}'.encode()


def pointers(response):
    assert response.status_code == 422, response.text
    assert response.headers["Content-Type"] == "application/problem+json"
    return [error["pointer"] for error in response.json()["errors"]]
