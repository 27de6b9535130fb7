// Keeps an unsent comment as a draft.

import * as drafts from "../drafts.js";

function restore() {
  const form = document.getElementById("comment-form");
  if (form && !form.elements.text.value) form.elements.text.value = drafts.read(form.dataset.case).comment ?? "";
}

const save = (form, text) => drafts.update(form.dataset.case, (draft) => (draft.comment = text));

document.addEventListener("input", ({ target }) => target.id === "comment_text" && save(target.form, target.value));
document.addEventListener("htmx:beforeRequest", ({ target, detail: { xhr } }) => {
  // On the request, because the form may be gone by the time it is answered.
  if (target.id === "comment-form") xhr.addEventListener("load", () => xhr.getResponseHeader("HX-Trigger") && xhr.status === 200 && save(target, ""));
});
document.addEventListener("agency:shown", restore);
restore();
