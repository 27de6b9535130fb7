// The keys. Most belong to an element, which names its own in `data-key`.

import * as list from "./list.js";
import { currentRow, move } from "./moving.js";
import * as pane from "./pane.js";

const TYPING = "textarea, select, input:not([type=checkbox], [type=radio]), [contenteditable]";
const help = document.getElementById("keys");

const OWN = {
  j: () => move(1),
  k: () => move(-1),
  x: () => list.tickOf(currentRow())?.click(),
  "?": () => help.showModal(),
};

function owner(key) {
  return [...document.querySelectorAll("[data-key]")].find((element) => element.dataset.key === key && element.checkVisibility());
}

function press(element) {
  if (element?.matches(TYPING)) return element.focus();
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

function whileTyping({ key, target, ctrlKey, metaKey }) {
  if (key === "Enter" && (ctrlKey || metaKey) && target.form?.id === "comment-form") target.form.requestSubmit();
  if (key === "Escape" && target.matches("#comment_text, [type=search]")) target.blur();
}

let awaited = null;

document.addEventListener("keydown", async (event) => {
  const { key } = event;
  if (event.target.matches(TYPING)) return whileTyping(event);
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]") || stepThroughMenu(event)) return;
  if (event.repeat && key !== "j" && key !== "k") return;
  if (Object.hasOwn(OWN, key)) {
    event.preventDefault();
    OWN[key]();
  } else if (pane.isOpening() && /^[a-z]$/.test(key)) {
    // The key is meant for the case that is on its way, not for the one still shown.
    event.preventDefault();
    if (awaited) return;
    awaited = pane.current();
    await pane.settled();
    if (pane.current() === awaited) press(owner(key));
    awaited = null;
  } else if (owner(key)) {
    event.preventDefault();
    press(owner(key));
  }
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("#show-keys")) help.showModal();
  if (target === help) help.close();
});
