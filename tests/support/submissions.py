"""Read a form's values as a browser would send them."""


def browser_values(form, button=None):
    values = {}
    for field in form.css("input[name], textarea[name], select[name]"):
        attributes = field.attributes
        if field.tag == "select":
            chosen = field.css("option[selected]") or ([] if "multiple" in attributes else field.css("option")[:1])
            sent = [option.attributes["value"] or "" for option in chosen]
        elif field.tag == "textarea":
            sent = [field.text()]
        elif attributes.get("type") in ("checkbox", "radio"):
            sent = [attributes.get("value") or "on"] if "checked" in attributes else []
        else:
            sent = [attributes.get("value") or ""]
        values.setdefault(attributes["name"], []).extend(sent)
    if button and "name" in button.attributes:
        values[button.attributes["name"]] = [button.attributes.get("value") or ""]
    return values


def last_form(caller, path, **typed):
    """The values of the page's last form, which is the one that adds something."""
    return browser_values(caller.page(path).css("main form[method=post]")[-1]) | typed
