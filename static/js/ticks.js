// Keeps a form's ticked checkboxes in the history entry, by value. A browser restores them by position, which ticks
// other rows once the list has changed, so the form and its checkboxes need autocomplete="off".

const checkboxes = (form) => [...form.elements].filter((field) => field.type === "checkbox" && field.name);

function saveTicks(form) {
  const ticks = checkboxes(form).filter((box) => box.checked).map((box) => box.value);
  history.replaceState({ ...history.state, ticks }, "");
}

function restoreTicks(form) {
  const ticks = new Set(history.state?.ticks);
  for (const box of checkboxes(form)) box.checked = ticks.has(box.value);
}

function restoreAll() {
  document.querySelectorAll("form[data-ticks]").forEach(restoreTicks);
}

document.addEventListener("change", ({ target }) => target.form?.matches("[data-ticks]") && saveTicks(target.form));
// A page from the back/forward cache doesn't run its scripts again, and the browser may have reset its form.
addEventListener("pageshow", ({ persisted }) => persisted && restoreAll());
restoreAll();
