// Keyboard shortcuts. Most activate an element, which declares its key in `data-key`.

import * as list from "./case_list.js";
import { loadingCase, currentRow, move } from "./navigation.js";

const TEXT_INPUTS = "textarea, select, input:not([type=checkbox], [type=radio]), [contenteditable]";
// Shortcuts that focus a text field.
const FIELD_KEYS = ["r", "e", "a", "m"];
// Shortcuts that act on the open case.
const CASE_KEYS = [...FIELD_KEYS, "c", "s", "i"];
const help = document.getElementById("keys");

const GLOBAL_SHORTCUTS = {
  j: () => move(1),
  k: () => move(-1),
  x: () => (list.loading() ? list.loading().then(GLOBAL_SHORTCUTS.x) : list.checkboxOf(currentRow())?.click()),
  "?": () => help.showModal(),
};

function elementForKey(key) {
  return [...document.querySelectorAll("[data-key]")].find((element) => element.dataset.key === key && element.checkVisibility());
}

function activate(element) {
  if (element?.matches(TEXT_INPUTS)) return element.focus();
  element?.click();
  if (element?.matches(".menu[open] > summary")) element.parentElement.querySelector("select, button")?.focus();
}

function stepThroughMenu(event) {
  const step = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1 }[event.key];
  const items = [...(event.target.closest(".menu[open]")?.querySelectorAll(".menu-item") ?? [])];
  if (!step || !items.length) return false;
  event.preventDefault();
  items.at((items.indexOf(event.target) + step) % items.length).focus();
  return true;
}

function handleKeyInField({ key, target, ctrlKey, metaKey }) {
  if (key === "Enter" && (ctrlKey || metaKey) && target.form?.id === "comment-form") target.form.requestSubmit();
  if (key === "Escape" && target.matches("#comment_text, [type=search]")) target.blur();
}

/**
 * Defers a shortcut pressed while a case is loading, and any text typed after it, until that case is shown.
 * Ctrl+Enter and everything after it is dropped, so that nobody decides a case that they haven't seen.
 */
async function activateAfterLoad(key) {
  const typed = [];
  let ended = false;
  const bufferKey = (event) => {
    const command = event.ctrlKey || event.metaKey;
    if (command && event.key !== "Enter") return;
    event.preventDefault();
    event.stopPropagation();
    ended ||= command || event.key === "Escape";
    if (!ended) typed.push(event.key);
  };
  if (FIELD_KEYS.includes(key)) addEventListener("keydown", bufferKey, { capture: true });
  const loaded = await loadingCase();
  removeEventListener("keydown", bufferKey, { capture: true });
  if (!loaded) return;
  activate(elementForKey(key));
  typed.forEach(replayKey);
}

function replayKey(key) {
  if (!document.activeElement.matches(TEXT_INPUTS)) return;
  if (key === "Backspace") document.execCommand("delete");
  else if (key === "Enter") document.execCommand("insertLineBreak");
  else if ([...key].length === 1) document.execCommand("insertText", false, key);
}

// Block Ctrl+Enter while a case is loading: the form on screen still belongs to the previous case.
addEventListener("keydown", (event) => {
  if (loadingCase() && event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.stopPropagation();
}, { capture: true });

document.addEventListener("keydown", (event) => {
  const { key } = event;
  if (event.target.matches(TEXT_INPUTS)) return handleKeyInField(event);
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]") || stepThroughMenu(event)) return;
  if (event.repeat && key !== "j" && key !== "k") return;
  if (Object.hasOwn(GLOBAL_SHORTCUTS, key)) GLOBAL_SHORTCUTS[key]();
  else if (loadingCase() && CASE_KEYS.includes(key)) activateAfterLoad(key);
  else if (elementForKey(key)) activate(elementForKey(key));
  else return;
  event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("#show-keys")) help.showModal();
  if (target === help) help.close();
});
