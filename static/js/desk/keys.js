// The keys. Most belong to an element, which names its own in `data-key`.

import * as list from "./list.js";
import { arrival, currentRow, move } from "./moving.js";

const TYPING = "textarea, select, input:not([type=checkbox], [type=radio]), [contenteditable]";
const OPENS_A_FIELD = ["r", "e", "a", "m"];
const OF_A_CASE = [...OPENS_A_FIELD, "c", "s", "i"];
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

/** A key pressed while a case is on its way is meant for that case, and so is the text typed after it. */
async function pressOnArrival(key) {
  const typed = [];
  const hold = (event) => {
    if ((event.ctrlKey || event.metaKey) && event.key !== "Enter") return;
    event.preventDefault();
    event.stopPropagation();
    typed.push(event);
  };
  if (OPENS_A_FIELD.includes(key)) addEventListener("keydown", hold, { capture: true });
  const arrived = await arrival();
  removeEventListener("keydown", hold, { capture: true });
  if (!arrived) return;
  press(owner(key));
  typed.forEach(retype);
}

function retype(event) {
  const field = document.activeElement;
  if (!field.matches(TYPING)) return;
  if (event.ctrlKey || event.metaKey || event.key === "Escape") field.dispatchEvent(new KeyboardEvent("keydown", event));
  else if (event.key === "Backspace") document.execCommand("delete");
  else if (event.key === "Enter") document.execCommand("insertLineBreak");
  else if ([...event.key].length === 1) document.execCommand("insertText", false, event.key);
}

document.addEventListener("keydown", (event) => {
  const { key } = event;
  if (event.target.matches(TYPING)) return whileTyping(event);
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (document.querySelector("dialog[open]") || stepThroughMenu(event)) return;
  if (event.repeat && key !== "j" && key !== "k") return;
  if (Object.hasOwn(OWN, key)) OWN[key]();
  else if (arrival() && OF_A_CASE.includes(key)) pressOnArrival(key);
  else if (owner(key)) press(owner(key));
  else return;
  event.preventDefault();
});

document.addEventListener("click", ({ target }) => {
  if (target.closest("#show-keys")) help.showModal();
  if (target === help) help.close();
});
