// Saves drafts of the decision forms in this tab's sessionStorage. Values are stored as the strings that were typed,
// because parsing a brief here would round its large numbers.

const keyOf = (bar) => `agency:draft:${bar.dataset.escalation}`;
const fieldsOf = (form) => [...form.querySelectorAll("textarea, select, input:not([type=hidden])")];
const valueOf = (field) => (field.type === "checkbox" ? field.checked : field.value);

export function read(bar) {
  try {
    return JSON.parse(sessionStorage.getItem(keyOf(bar))) ?? { forms: {} };
  } catch {
    return { forms: {} };
  }
}

export function change(bar, edit) {
  const draft = read(bar);
  edit(draft);
  try {
    if (Object.keys(draft.forms).length) sessionStorage.setItem(keyOf(bar), JSON.stringify(draft));
    else sessionStorage.removeItem(keyOf(bar));
  } catch {
    // Storage is full or disabled. The form still works without drafts.
  }
}

export function forget(escalation) {
  sessionStorage.removeItem(`agency:draft:${escalation}`);
}

export function capture(form) {
  return Object.fromEntries(fieldsOf(form).map((field) => [nameOf(field), valueOf(field)]));
}

export function restore(form, values) {
  for (const field of fieldsOf(form)) {
    const value = values[nameOf(field)];
    if (value === undefined || value === valueOf(field)) continue;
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

function nameOf(field) {
  return field.type === "checkbox" ? `${field.name}=${field.value}` : field.name;
}
