// Saves drafts of the decision forms in this tab's sessionStorage. Values are stored as the strings that were typed,
// because parsing a brief here would round its large numbers.

const storageKey = (bar) => `agency:draft:${bar.dataset.escalation}`;
const formFields = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden])")];
const fieldValue = (field) => (field.type === "checkbox" ? field.checked : field.value);

export function read(bar) {
  try {
    return JSON.parse(sessionStorage.getItem(storageKey(bar))) ?? { forms: {} };
  } catch {
    return { forms: {} };
  }
}

export function update(bar, edit) {
  const draft = read(bar);
  edit(draft);
  try {
    if (Object.keys(draft.forms).length) sessionStorage.setItem(storageKey(bar), JSON.stringify(draft));
    else sessionStorage.removeItem(storageKey(bar));
  } catch {
    // Storage is full or disabled. The form still works without drafts.
  }
}

export function remove(escalation) {
  sessionStorage.removeItem(`agency:draft:${escalation}`);
}

export function capture(form) {
  return Object.fromEntries(formFields(form).map((field) => [fieldName(field), fieldValue(field)]));
}

export function restore(form, values) {
  for (const field of formFields(form)) {
    const value = values[fieldName(field)];
    if (value === undefined || value === fieldValue(field)) continue;
    field[field.type === "checkbox" ? "checked" : "value"] = value;
    field.closest("details.fold")?.setAttribute("open", "");
  }
}

export function asText(draft) {
  return Object.values(draft.forms)
    .flatMap(Object.entries)
    .filter(([, value]) => typeof value === "string" && value.trim() && value !== "{}")
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n");
}

function fieldName(field) {
  return field.type === "checkbox" ? `${field.name}=${field.value}` : field.name;
}
