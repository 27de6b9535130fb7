// Toasts in the corner of the page. Errors and warnings stay until dismissed; the others disappear automatically.

const AUTO_DISMISS_MS = 6000;
const region = document.getElementById("toasts");

function scheduleDismissal(toast) {
  if (toast.matches?.(".toast:not(.error, .warning)")) setTimeout(() => toast.remove(), AUTO_DISMISS_MS);
}

/** Shows an error until it is dismissed, with a link to the case that it concerns, if any. */
export function showProblem(text, caseId) {
  if (!region || region.textContent.includes(text)) return;
  const toast = document.getElementById("problem-toast").content.firstElementChild.cloneNode(true);
  toast.querySelector(".grow").textContent = text;
  if (caseId) {
    toast.dataset.case = caseId;
    const link = Object.assign(document.createElement("a"), { href: `/escalations/${caseId}/`, textContent: "Open the case" });
    toast.querySelector(".grow").append(" ", link);
  }
  region.append(toast);
}

export function removeProblems(caseId) {
  for (const toast of region.querySelectorAll(`[data-case="${caseId}"]`)) toast.remove();
}

export function describeStatus(status) {
  const reasons = {
    403: "That was refused: your role doesn’t allow it, or your login has expired.",
    404: "That is no longer there.",
    429: "Too many of your requests are already waiting. Try again in a few seconds.",
    503: "Agency is busy. Try again in a few seconds.",
  };
  return reasons[status] ?? `The server answered with an error (${status}). Try again.`;
}

// Background requests (data-quiet) report their own errors.
const isUserRequest = (event) => !event.detail.elt.matches("[data-quiet]");

if (region) {
  [...region.children].forEach(scheduleDismissal);
  new MutationObserver((changes) => changes.forEach((change) => change.addedNodes.forEach(scheduleDismissal)))
    .observe(region, { childList: true });
  region.addEventListener("click", ({ target }) => target.closest("button[type=button]")?.closest(".toast").remove());
}

document.addEventListener("htmx:sendError", (event) => {
  if (isUserRequest(event)) showProblem("The server can’t be reached. What you typed is still here: try again.");
});
document.addEventListener("htmx:responseError", (event) => {
  if (isUserRequest(event)) showProblem(describeStatus(event.detail.xhr.status));
});
