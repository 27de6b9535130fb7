// Enhances the decision bar with focus handling, Ctrl+Enter, drafts and prefilling from a suggestion.
// The forms also work without JavaScript.
import * as drafts from "./drafts.js";

const currentBar = () => document.getElementById("decision-bar");
const prepared = new WeakSet();

function prepare() {
  const bar = currentBar();
  if (!bar || prepared.has(bar)) return;
  prepared.add(bar);
  const draft = drafts.read(bar);
  const unsent = bar.querySelector(".unsent pre");
  if (unsent) {
    unsent.textContent = drafts.asText(draft);
    bar.hidden = !unsent.textContent;
  }
  const started = bar.querySelector(".decision[data-started]");
  for (const decision of bar.querySelectorAll(".decision")) {
    const values = draft.forms[decision.dataset.action];
    // Values filled in by the server are newer than any draft.
    if (decision === started) saveDraft(decision);
    else if (values) drafts.restore(decision.querySelector("form"), values);
    if (values) markDraft(decision);
  }
  const resumed = started ?? bar.querySelector(`.decision[data-action="${draft.open}"]`);
  if (!resumed) return;
  resumed.open = true;
  // Don't focus a restored draft: it would capture the keys of someone moving through cases with j and k.
  if (started) focus(started);
  setTimeout(() => preview(resumed));
}

function saveDraft(decision) {
  drafts.update(currentBar(), (draft) => {
    draft.forms[decision.dataset.action] = drafts.capture(decision.querySelector("form"));
    draft.open = decision.dataset.action;
  });
  markDraft(decision);
}

function markDraft(decision) {
  decision.classList.add("has-draft");
  decision.querySelector("[data-discard]")?.removeAttribute("hidden");
}

function preview(decision) {
  decision.querySelector("form").dispatchEvent(new Event("agency:preview"));
}

function focus(decision) {
  const field = decision.querySelector("[aria-invalid=true]") ?? decision.querySelector("[data-main]");
  field.focus({ preventScroll: !field.matches("[aria-invalid]") });
  field.setSelectionRange?.(field.value.length, field.value.length);
}

function open(decision) {
  for (const other of currentBar().querySelectorAll(".decision")) other.open = other === decision;
  focus(decision);
  if (decision.matches(".has-draft")) preview(decision);
}

function close(decision) {
  decision.open = false;
  drafts.update(currentBar(), (draft) => delete draft.open);
  decision.querySelector("summary").focus({ preventScroll: true });
}

function discard(decision) {
  const bar = currentBar();
  if (!decision) {
    drafts.remove(bar.dataset.escalation);
    bar.hidden = true;
    return;
  }
  drafts.update(bar, (draft) => {
    delete draft.forms[decision.dataset.action];
    delete draft.open;
  });
  load(decision.querySelector("form").getAttribute("action"));
}

function load(url) {
  htmx.ajax("GET", url, { source: currentBar(), target: "#decision-bar", swap: "outerHTML" });
}

document.addEventListener("click", (event) => {
  const decision = event.target.closest(".decision");
  const prefill = currentBar() && event.target.closest("a[data-prefill]");
  if (prefill) {
    event.preventDefault();
    load(prefill.href);
  } else if (event.target.closest(".decision > summary")) {
    // Open it now instead of on "toggle", or the first characters typed after the shortcut would be lost.
    event.preventDefault();
    if (decision.open && event.isTrusted) close(decision);
    else open(decision);
  } else if (event.target.closest("#decision-bar [data-close]")) {
    close(decision);
  } else if (event.target.closest("#decision-bar [data-discard]")) {
    discard(decision);
  }
});

document.addEventListener("keydown", (event) => {
  const decision = currentBar()?.querySelector(".decision[open]");
  if (!decision || event.isComposing || document.querySelector("dialog[open]")) return;
  const inOtherForm = event.target.form && !decision.contains(event.target);
  if (inOtherForm) return;
  if (event.key === "Escape") {
    close(decision);
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && !event.repeat) {
    event.preventDefault();
    decision.querySelector(".decision-send .primary")?.click();
  }
});

document.addEventListener("input", ({ target }) => target.closest(".decision") && saveDraft(target.closest(".decision")));
document.addEventListener("agency:decided", ({ detail }) => drafts.remove(detail.id), { capture: true });
document.addEventListener("htmx:afterSwap", prepare);
document.addEventListener("htmx:afterSettle", prepare);
prepare();
