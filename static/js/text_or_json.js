// Sets a field's Text/JSON select as the operator types, until they choose for themselves. Whether they have chosen is
// part of the select's value, so it survives a restored draft and a form that the server renders again.

const STARTS_LIKE_JSON = /^\s*(\{|\[\s*["{[])/;

function isObjectOrArray(text) {
  try {
    // The parsed value is never sent: JavaScript would round its large numbers.
    return JSON.parse(text) instanceof Object;
  } catch {
    return false;
  }
}

function update(field) {
  const select = field?.querySelector("[data-text-or-json]");
  if (!select) return;
  const text = field.querySelector("textarea").value;
  if (select.value.startsWith("auto-")) select.value = isObjectOrArray(text) ? "auto-json" : "auto-text";
  field.querySelector("[data-not-json]").hidden = !(select.value === "auto-text" && STARTS_LIKE_JSON.test(text));
}

function updateAll() {
  document.querySelectorAll(".field:has([data-text-or-json])").forEach(update);
}

// In the capture phase, so that drafts and previews read the select after it is set.
for (const type of ["input", "change"]) {
  document.addEventListener(type, ({ target }) => update(target.closest(".field")), { capture: true });
}
document.addEventListener("htmx:afterSettle", updateAll);
updateAll();
