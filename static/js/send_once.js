// A double click sends a form once. In a form with data-send-once, Ctrl+Enter also presses the main button, and while
// the form is being sent it ignores further submissions and says so in its .send-status, if it has one.

// The desk guards its own forms.
const SEND_BUTTONS = "form[data-send-once] [data-send], :is(.page, .bare) form[method=post]:not([data-send-once]) button:not([type=button])";

function setSending(form, sending) {
  form.classList.toggle("sending", sending);
  const status = form.querySelector(".send-status");
  if (!status) return;
  status.textContent = sending ? "Sending…" : "";
  if (sending) status.scrollIntoView({ block: "nearest" });
}

function resetAll() {
  for (const form of document.querySelectorAll("form[data-send-once]")) setSending(form, false);
}

document.addEventListener("keydown", (event) => {
  const form = event.target.closest("form[data-send-once]");
  if (!form || event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.isComposing) return;
  if (event.target.closest("a")) return; // On a link, it opens a new tab.
  event.preventDefault();
  // The buttons of the other actions are hidden.
  if (!event.repeat) [...form.querySelectorAll("[data-send]")].find((button) => button.offsetParent)?.click();
});

// The first click of a double click may have been on the previous page.
document.addEventListener("click", (event) => {
  if (event.detail > 1 && event.target.closest(SEND_BUTTONS)) event.preventDefault();
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[data-send-once]") || event.submitter?.formMethod === "dialog") return;
  // The buttons stay enabled, because a disabled one would not send its value.
  if (form.matches(".sending")) event.preventDefault();
  else setSending(form, true);
});

// The page is back from the back/forward cache, or the operator stopped it from loading.
addEventListener("pageshow", ({ persisted }) => persisted && resetAll());
window.navigation?.addEventListener("navigateerror", resetAll);
