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
  x: () => (list.loading() ? list.loading().then(OWN.x) : list.tickOf(currentRow())?.click()),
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

/**
 * A key pressed while a case is on its way is meant for that case, and so is the text typed after it.
 * Ctrl+Enter is dropped, with all that follows it: nobody may decide a case that they haven't seen.
 */
async function pressOnArrival(key) {
  const typed = [];
  let ended = false;
  const hold = (event) => {
    const command = event.ctrlKey || event.metaKey;
    if (command && event.key !== "Enter") return;
    event.preventDefault();
    event.stopPropagation();
    ended ||= command || event.key === "Escape";
    if (!ended) typed.push(event.key);
  };
  if (OPENS_A_FIELD.includes(key)) addEventListener("keydown", hold, { capture: true });
  const arrived = await arrival();
  removeEventListener("keydown", hold, { capture: true });
  if (!arrived) return;
  press(owner(key));
  typed.forEach(retype);
}

function retype(key) {
  if (!document.activeElement.matches(TYPING)) return;
  if (key === "Backspace") document.execCommand("delete");
  else if (key === "Enter") document.execCommand("insertLineBreak");
  else if ([...key].length === 1) document.execCommand("insertText", false, key);
}

// While a case is on its way, the form on the screen belongs to the one being left.
addEventListener("keydown", (event) => {
  if (arrival() && event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.stopPropagation();
}, { capture: true });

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
