// Keeps what is typed in the batch form across Back and reloads. A draft belongs to one history entry, and so to one
// selection. The entry holds only its id, because the text must be deleted at logout.

import * as drafts from "./drafts.js";

const PREFIX = "batch:";

const fieldsOf = (form) => [...form.querySelectorAll("input:not([type=hidden]), textarea, select")];

function save(form, id, isSent) {
  const fields = fieldsOf(form).filter((field) => field.checked || !["radio", "checkbox"].includes(field.type));
  const values = Object.fromEntries(fields.map((field) => [field.name, field.value]));
  drafts.update(id, (draft) => Object.assign(draft, { forms: { batch: values }, isSent }));
}

/** Returns whether there was a draft. */
function restore(form, id) {
  const values = drafts.read(id).forms.batch;
  if (!values) return false;
  for (const field of fieldsOf(form)) {
    const value = values[field.name];
    if (["radio", "checkbox"].includes(field.type)) field.checked = field.value === value;
    else if (value !== undefined && value !== field.value) {
      field.value = value;
      field.closest("details")?.setAttribute("open", "");
    }
  }
  return true;
}

function keepDraft(form) {
  const isRevisit = Boolean(history.state?.draft);
  const id = history.state?.draft ?? PREFIX + form.elements.key.value;
  // This also turns the entry of a refused POST into a GET, so that Back can return to it.
  history.replaceState({ ...history.state, draft: id }, "", location.href);
  if (isRevisit) restore(form, id);
  else if (drafts.read(id).isSent) save(form, id, false);

  form.addEventListener("input", () => save(form, id, false));
  form.addEventListener("submit", (event) => save(form, id, event.submitter?.name === "send"));
  // By now htmx is listening. The event updates the preview, the buttons and the Text/JSON warning.
  addEventListener("pageshow", ({ persisted }) => {
    if (!(isRevisit || persisted) || !restore(form, id)) return;
    form.elements.result.dispatchEvent(new Event("input", { bubbles: true }));
  });
}

function removeSentDrafts() {
  for (const id of drafts.caseIds()) if (id.startsWith(PREFIX) && drafts.read(id).isSent) drafts.removeForm(id, "batch");
}

// A form that was accepted leads to its batch's page.
const form = document.querySelector(".batch-form");
if (form) keepDraft(form);
else removeSentDrafts();
