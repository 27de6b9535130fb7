// Small behaviours enabled by markup: copy and print buttons, confirmations, menus and table labels on narrow screens.

async function copy(button) {
  const source = button.dataset.copy
    ? document.querySelector(button.dataset.copy)
    : button.parentElement.querySelector("pre, code");
  const label = button.querySelector("span") ?? button;
  button.dataset.label ??= label.textContent;
  try {
    await navigator.clipboard.writeText(source.value ?? source.textContent);
    label.textContent = "Copied";
  } catch {
    // The Clipboard API is unavailable on pages served over plain HTTP.
    getSelection().selectAllChildren(source);
    label.textContent = document.execCommand("copy") ? "Copied" : "Selected";
  }
  setTimeout(() => (label.textContent = button.dataset.label), 2000);
}

function closeMenus(except) {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (menu.contains(except)) continue;
    if (menu.contains(document.activeElement)) menu.querySelector("summary").focus();
    menu.open = false;
  }
}

function labelCells() {
  for (const table of document.querySelectorAll("table.table:has(thead)")) {
    const names = [...table.tHead.rows[0].cells].map((cell) => cell.textContent.trim());
    for (const cell of table.querySelectorAll("tbody td:not([data-label], [colspan])")) {
      cell.dataset.label = names[cell.cellIndex] ?? "";
    }
  }
}

document.addEventListener("click", ({ target }) => {
  closeMenus(target);
  const button = target.closest("[data-copy]");
  if (button) copy(button);
  if (target.closest("[data-print]")) print();
});
document.addEventListener("keydown", ({ key }) => key === "Escape" && closeMenus(null));
document.addEventListener("submit", (event) => {
  const question = event.submitter?.dataset.confirm ?? event.target.dataset.confirm;
  if (question && !confirm(question)) {
    event.preventDefault();
    event.stopPropagation();
  }
}, { capture: true });
document.addEventListener("change", ({ target }) => target.closest("[data-autosubmit]") && target.form?.requestSubmit());
document.addEventListener("htmx:afterSettle", labelCells);
labelCells();
