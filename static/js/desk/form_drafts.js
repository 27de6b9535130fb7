// Saves the decision forms as drafts, and restores them.

import * as drafts from "../drafts.js";

const caseOf = (element) => element.closest("#decision-bar").dataset.escalation;
const formOf = (decision) => decision.querySelector("form");
const NOT_TYPED = /^(action|seen|follow_up|proposal|placeholders|.*-as)$/;

export const draftOf = (decision) => drafts.read(caseOf(decision)).forms[decision.dataset.action];

/** Saves the form as it stands. `isEdited` tells the operator's own work from values that the server filled in. */
export function save(decision, isEdited = true) {
  const entries = [...new FormData(formOf(decision))].filter(([name]) => name !== "csrfmiddlewaretoken");
  drafts.update(caseOf(decision), (draft) => {
    draft.forms[decision.dataset.action] = { entries, isEdited };
    draft.open = decision.dataset.action;
  });
  mark(decision);
}

export const forget = (decision) => drafts.removeForm(caseOf(decision), decision.dataset.action);

export function mark(decision) {
  decision.classList.add("has-draft");
  decision.querySelector("[data-discard]")?.removeAttribute("hidden");
}

/** Whether the draft was made for an older brief, question or proposal, or by an older version. The server must then read it. */
export function isOutdated(decision) {
  const draft = draftOf(decision);
  if (!draft) return false;
  const saved = new URLSearchParams(draft.entries);
  const { follow_up, proposal, placeholders } = formOf(decision).elements;
  if (proposal && saved.get("proposal") !== proposal.value) return true;
  return saved.get("follow_up") !== follow_up.value || (Boolean(placeholders) && !saved.has("placeholders"));
}

export function restore(decision) {
  const saved = new URLSearchParams(draftOf(decision).entries);
  for (const field of formOf(decision).querySelectorAll("textarea, select, input:not([type=hidden])")) {
    const isBox = field.matches("[type=checkbox], [type=radio]");
    const property = isBox ? "checked" : "value";
    const value = isBox ? saved.getAll(field.name).includes(field.value) : saved.get(field.name);
    if (value === null || value === field[property]) continue;
    field[property] = value;
    field.closest("details.fold")?.setAttribute("open", "");
    field.dispatchEvent(new Event("change", { bubbles: true }));
  }
}

export function asText(draft) {
  return Object.values(draft.forms)
    .flatMap((form) => form.entries)
    .filter(([name, value]) => !NOT_TYPED.test(name) && value.trim() && value !== "{}")
    .map(([name, value]) => `${name}: ${value}`)
    .join("\n");
}
