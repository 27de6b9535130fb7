// Toasts in the corner of the page. Errors and warnings stay until dismissed; the others disappear automatically.

const AUTO_DISMISS_MS = 6000;
const region = document.getElementById("toasts");

function scheduleDismissal(toast) {
  if (toast.matches?.(".toast:not(.error, .warning)")) setTimeout(() => toast.remove(), AUTO_DISMISS_MS);
}

function showProblem(text) {
  if (!region || region.textContent.includes(text)) return;
  const toast = document.getElementById("problem-toast").content.firstElementChild.cloneNode(true);
  toast.querySelector(".grow").textContent = text;
  region.append(toast);
}

// Background requests (data-quiet) report their own errors.
const isUserRequest = (event) => !event.detail.elt.matches("[data-quiet]");

if (region) {
  [...region.children].forEach(scheduleDismissal);
  new MutationObserver((changes) => changes.forEach((change) => change.addedNodes.forEach(scheduleDismissal)))
    .observe(region, { childList: true });
  region.addEventListener("click", ({ target }) => target.closest("button")?.closest(".toast").remove());
}

document.addEventListener("htmx:sendError", (event) => {
  if (isUserRequest(event)) showProblem("The server can’t be reached. What you typed is still here: try again.");
});
document.addEventListener("htmx:responseError", (event) => {
  const { status } = event.detail.xhr;
  const reasons = {
    403: "That was refused: your role doesn’t allow it, or your login has expired.",
    404: "That is no longer there.",
  };
  if (isUserRequest(event)) showProblem(reasons[status] ?? `The server answered with an error (${status}). Try again.`);
});
document.addEventListener("agency:problem", ({ detail }) => showProblem(detail));
