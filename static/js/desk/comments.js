// Keeps an unsent comment as a draft.

import * as drafts from "../drafts.js";

function restore() {
  const form = document.getElementById("comment-form");
  if (form) form.elements.text.value = drafts.read(form.dataset.case).comment ?? form.elements.text.defaultValue;
}

const save = (form, text) => drafts.update(form.dataset.case, (draft) => (draft.comment = text));

document.addEventListener("input", ({ target }) => target.id === "comment_text" && save(target.form, target.value));
document.addEventListener("htmx:beforeRequest", ({ target: form, detail: { xhr } }) => {
  if (form.id !== "comment-form") return;
  const sent = form.elements.text.value;
  // The response replaces the form. Whatever was typed after the comment is the start of the next one.
  xhr.addEventListener("load", () => {
    const typed = form.elements.text.value;
    const wasAdded = xhr.status === 200 && xhr.getResponseHeader("HX-Trigger");
    save(form, wasAdded && typed.startsWith(sent) ? typed.slice(sent.length) : typed);
    restore();
  });
});
document.addEventListener("agency:shown", restore);
restore();
