// Keeps the reader's place in a transcript: when earlier rows load, while stepping through errors, and after Back.
// Every control is also a link that works without JavaScript.

import { get, parse } from "./requests.js";
import { showProblem } from "./toasts.js";

const PLACE_KEY = "agency:place:";

let latestRequestId = 0;

const conversation = () => document.getElementById("conversation");
const rows = () => [...document.querySelectorAll("#conversation .turn")];
const topOf = (element) => element.getBoundingClientRect().top;

function scrollTo(element, top) {
  (element.closest(".case-pane") ?? window).scrollBy(0, topOf(element) - top);
}

function focus(element) {
  if (!element.matches("a")) element.tabIndex = -1;
  element.focus({ preventScroll: true });
}

/** Call before a row of links is replaced by the messages or attempts that it loaded. */
function keepPlace(more) {
  const { previousElementSibling: before, nextElementSibling: after } = more;
  // If the reader has scrolled up in the meantime, the rows arrive below what they are reading.
  const top = after && topOf(more) < innerHeight ? topOf(after) : null;
  const hadFocus = more.contains(document.activeElement);
  const restore = () => {
    if (top !== null) scrollTo(after, top);
    if (hadFocus) focus(after?.previousElementSibling ?? before.nextElementSibling);
  };
  document.addEventListener("htmx:afterSwap", restore, { once: true });
}

/** Resolves to the conversation at this URL, or to null if the reader has moved on or the request failed. */
async function load(url) {
  const shown = conversation();
  const requestId = ++latestRequestId;
  shown.ariaBusy = "true";
  try {
    const html = await (await get(url, { target: "conversation" })).text();
    return requestId === latestRequestId && shown.isConnected ? parse(html).firstElementChild : null;
  } catch {
    showProblem("That part of the transcript couldn’t be loaded. Try again.");
    return null;
  } finally {
    if (requestId === latestRequestId) shown.ariaBusy = null;
  }
}

function show(fresh) {
  conversation().replaceWith(fresh);
  htmx.process(fresh);
}

async function step(link) {
  const fresh = await load(link.href);
  if (!fresh) return;
  const id = link.hash.slice(1);
  // Rows that are already shown stay, with their open folds.
  if (document.getElementById(id)) {
    conversation().querySelector(".transcript-marks").replaceWith(fresh.querySelector(".transcript-marks"));
    conversation().querySelector(".stepper").replaceWith(fresh.querySelector(".stepper"));
  } else {
    show(fresh);
  }
  const row = document.getElementById(id);
  for (const each of rows()) each.ariaCurrent = each === row ? "true" : null;
  row.querySelector(".call")?.setAttribute("open", "");
  row.scrollIntoView();
  focus(conversation().querySelector(`.stepper [rel=${link.rel || "next"}]`) ?? row);
}

function savePlace() {
  const row = rows().find((each) => each.getBoundingClientRect().bottom > 0);
  sessionStorage.removeItem(PLACE_KEY + location.pathname);
  if (!row || topOf(row) > innerHeight) return;
  const folds = rows().map((each) => [each.id, [...each.querySelectorAll("details")].map((fold) => fold.open)]);
  const { url } = conversation().dataset;
  const stepQuery = conversation().querySelector(".stepper").dataset.query;
  sessionStorage.setItem(PLACE_KEY + location.pathname, JSON.stringify({ url, stepQuery, id: row.id, top: topOf(row), folds }));
}

async function restorePlace() {
  const place = JSON.parse(sessionStorage.getItem(PLACE_KEY + location.pathname));
  if (!place || place.url !== conversation()?.dataset.url) return;
  if (place.stepQuery || !document.getElementById(place.id)) {
    const fresh = await load(`${place.url}?around=${place.id.replace("part-", "")}&${place.stepQuery}`);
    if (!fresh) return;
    show(fresh);
  }
  for (const [id, states] of place.folds) {
    document.querySelectorAll(`#${id} details`).forEach((fold, index) => (fold.open = states[index]));
  }
  scrollTo(document.getElementById(place.id), place.top);
}

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.shouldSwap && detail.target.matches(":is(.conversation, .attempts) > :is(.more, .later)")) keepPlace(detail.target);
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("#conversation a[data-step]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  step(link);
});
addEventListener("pagehide", savePlace);
// Pages aren't cached, so Back loads this one again, without the rows that were added to it.
if (performance.getEntriesByType("navigation")[0]?.type === "back_forward") {
  // The desk's home page opens its case after it has loaded.
  if (conversation()) addEventListener("pageshow", () => requestAnimationFrame(restorePlace), { once: true });
  else document.addEventListener("agency:shown", restorePlace, { once: true });
}
