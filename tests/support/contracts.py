"""Find the breaking changes between two OpenAPI documents. Additions are allowed."""

# The only lists of codes that must not grow in a response.
_CLOSED_ENUMS = ("action", "state")
_LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER_BOUNDS = ("maximum", "maxLength", "maxItems")


def breaking_changes(old, new):
    return sorted(set(_Comparison(old, new).changes()))


class _Comparison:
    def __init__(self, old, new):
        self.old = old
        self.new = new

    def changes(self):
        for path, item in self.old["paths"].items():
            for method, old in item.items():
                where = f"{method.upper()} {path}"
                new = self.new["paths"].get(path, {}).get(method)
                if new is None:
                    yield f"{where} is gone"
                    continue
                yield from self._schema(_request(old), _request(new), f"{where} request", is_request=True)
                for status, response in old["responses"].items():
                    for media, content in response.get("content", {}).items():
                        if now := new["responses"].get(status, {}).get("content", {}).get(media):
                            yield from self._schema(content["schema"], now["schema"], f"{where} {status}", False)
                        else:
                            yield f"{where} {status} is gone"

    def _schema(self, old, new, where, is_request):
        """A request must accept all that it did; a response must keep its fields and gain no type."""
        old_types = _by_type(old, self.old)
        new_types = _by_type(new, self.new)
        narrow, wide = (old_types, new_types) if is_request else (new_types, old_types)
        if "any" not in wide and (lost := narrow.keys() - wide.keys() - ({"integer"} if "number" in wide else set())):
            yield f"{where} {'no longer takes' if is_request else 'may now be'} {', '.join(sorted(lost))}"
        for type in old_types.keys() & new_types.keys():
            yield from self._same_type(old_types[type], new_types[type], where, is_request)

    def _same_type(self, old, new, where, is_request):
        for name, schema in old.get("properties", {}).items():
            if name in new.get("properties", {}):
                yield from self._schema(schema, new["properties"][name], f"{where}.{name}", is_request)
            else:
                yield f"{where}.{name} is gone"
        for key in ("items", "additionalProperties"):
            if isinstance(old.get(key), dict) and isinstance(new.get(key), dict):
                yield from self._schema(old[key], new[key], f"{where}[]", is_request)
        was = set(old.get("required", []))
        now = set(new.get("required", []))
        if is_request:
            yield from (f"{where}.{name} is now required" for name in now - was)
            yield from (f"{where} takes fewer values ({key})" for key in _tightened(old, new))
            return
        yield from (f"{where}.{name} may now be absent" for name in (was - now) & new.get("properties", {}).keys())
        if old.get("format") not in (None, new.get("format")):
            yield f"{where} has another format"
        if where.endswith(_CLOSED_ENUMS) and "enum" in old and not set(new.get("enum", [None])) <= set(old["enum"]):
            yield f"{where} has new values"


def _request(operation):
    """An operation's parameters and body, as one object schema."""
    parts = {f"{param['in']}:{param['name']}": param for param in operation.get("parameters", [])}
    if body := operation.get("requestBody"):
        parts["body"] = body | body["content"]["application/json"]
    required = [name for name, part in parts.items() if part.get("required")]
    return {
        "type": "object",
        "properties": {name: part["schema"] for name, part in parts.items()},
        "required": required,
    }


def _by_type(schema, document):
    if "$ref" in schema:
        return _by_type(document["components"]["schemas"][schema["$ref"].rpartition("/")[2]], document)
    if "anyOf" in schema:
        return {type: variant for option in schema["anyOf"] for type, variant in _by_type(option, document).items()}
    return {schema.get("type", "any"): schema}


def _tightened(old, new):
    yield from (key for key in _LOWER_BOUNDS if key in new and (key not in old or new[key] > old[key]))
    yield from (key for key in _UPPER_BOUNDS if key in new and (key not in old or new[key] < old[key]))
    yield from (key for key in ("pattern", "format") if new.get(key) not in (None, old.get(key)))
    if "enum" in new and not set(old.get("enum", [None])) <= set(new["enum"]):
        yield "enum"
