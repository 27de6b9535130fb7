// Short notices in the corner. Good news leaves by itself; a problem stays until it is dismissed.

const LINGER_MS = 6000;
const region = document.getElementById("toasts");

function expire(notice) {
  if (notice.matches?.(".toast:not(.error, .warning)")) setTimeout(() => notice.remove(), LINGER_MS);
}

function showProblem(text) {
  if (!region || region.textContent.includes(text)) return;
  const notice = document.getElementById("problem-toast").content.firstElementChild.cloneNode(true);
  notice.querySelector(".grow").textContent = text;
  region.append(notice);
}

// What runs in the background (data-quiet) reports its own trouble.
const asked = (event) => !event.detail.elt.matches("[data-quiet]");

if (region) {
  [...region.children].forEach(expire);
  new MutationObserver((changes) => changes.forEach((change) => change.addedNodes.forEach(expire)))
    .observe(region, { childList: true });
  region.addEventListener("click", ({ target }) => target.closest("button")?.closest(".toast").remove());
}

document.addEventListener("htmx:sendError", (event) => {
  if (asked(event)) showProblem("The server can’t be reached. What you typed is still here: try again.");
});
document.addEventListener("htmx:responseError", (event) => {
  const { status } = event.detail.xhr;
  const reasons = {
    403: "That was refused: your role doesn’t allow it, or your login has expired.",
    404: "That is no longer there.",
  };
  if (asked(event)) showProblem(reasons[status] ?? `The server answered with an error (${status}). Try again.`);
});
document.addEventListener("agency:problem", ({ detail }) => showProblem(detail));
