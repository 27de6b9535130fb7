// Keyboard shortcuts. Most activate an element, which declares its key in `data-key`.

import * as list from "./case_list.js";
import { currentRow, move } from "./navigation.js";
import { FIELD_KEYS, TEXT_INPUTS, ignoreUntilPause, isSendKey } from "./typeahead.js";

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

function handleKeyInField(event) {
  const { key, target } = event;
  if (isSendKey(event) && target.form?.id === "comment-form") target.form.requestSubmit();
  if (key === "Escape" && target.matches("#comment_text, [type=search]")) target.blur();
}

document.addEventListener("keydown", (event) => {
  const { key } = event;
  if (event.target.matches(TEXT_INPUTS)) return handleKeyInField(event);
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]") || stepThroughMenu(event)) return;
  if (event.repeat && key !== "j" && key !== "k") return;
  if (Object.hasOwn(GLOBAL_SHORTCUTS, key)) GLOBAL_SHORTCUTS[key]();
  else if (elementForKey(key)) activate(elementForKey(key));
  else if (FIELD_KEYS.includes(key)) ignoreUntilPause("that form isn’t offered here", [key]);
  else return;
  event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("#show-keys")) help.showModal();
  if (target === help) help.close();
});
