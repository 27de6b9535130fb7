// The case pane: opens a case and keeps its `data-live` parts up to date. A refresh never touches its forms.

import { get, parse } from "../requests.js";
import { showProblem } from "../toasts.js";
import { recordServerHtml, updateParts } from "./fragments.js";
import { keepingFieldSteady } from "./steady_field.js";

const desk = document.getElementById("desk");
const pane = document.getElementById("case");

let opening = null;
let latestRequestId = 0;

const head = () => document.getElementById("case-head")?.dataset;

/** Returns the id of the case that is loading, or else of the one that is shown. */
export const current = () => opening?.id ?? head()?.case;
export const incident = () => (opening ? undefined : head()?.incident);
export const title = () => head()?.title;
export const focus = () => pane.focus({ preventScroll: true });

function show(html) {
  htmx.swap(pane, html, { swapStyle: "innerHTML", swapDelay: 0, settleDelay: 0 });
  recordServerHtml(pane.querySelectorAll("[data-live]"));
  desk.classList.toggle("shows-case", Boolean(head()));
  pane.scrollTop = 0;
  pane.dispatchEvent(new Event("agency:shown", { bubbles: true }));
}

/** Shows a new version of the open case. If only its forms differ, the rest keeps its scroll position and open folds. */
export function showAgain(html) {
  const content = parse(html);
  const fresh = content.getElementById("case-head").dataset;
  if (fresh.url !== head().url || fresh.state !== head().state) return show(html);
  const bar = content.getElementById("decision-bar");
  document.getElementById("decision-bar").replaceWith(bar);
  htmx.process(bar);
  recordServerHtml(bar.querySelectorAll("[data-live]"));
  updateParts(content);
  bar.dispatchEvent(new Event("agency:shown", { bubbles: true }));
}

async function load(id, signal) {
  try {
    const response = await get(`/escalations/${id}/`, { target: "case", signal });
    show(await response.text());
    return true;
  } catch {
    if (!signal.aborted) showProblem("That case couldn’t be opened. Try again.");
    return false;
  } finally {
    if (!signal.aborted) stopOpening();
  }
}

function stopOpening() {
  opening?.request.abort();
  opening = null;
  pane.ariaBusy = null;
}

/** Loads a case, and resolves to whether it is now shown. A later call cancels an earlier one. */
export function open(id) {
  stopOpening();
  const request = new AbortController();
  opening = { id, request };
  pane.ariaBusy = "true";
  return load(id, request.signal);
}

export function close() {
  stopOpening();
  show(document.getElementById("no-case").innerHTML);
}

/** Refreshes the case. An agent's polling creates no event, so an open case is fetched even if the list is unchanged. */
export async function refresh(listChanged) {
  const shown = head();
  if (!shown || (!listChanged && (document.hidden || pane.querySelector("[data-closed]")))) return;
  const requestId = ++latestRequestId;
  const html = await (await get(shown.url)).text();
  if (requestId === latestRequestId && head() === shown) keepingFieldSteady(pane, () => updateParts(parse(html)));
}

recordServerHtml(pane.querySelectorAll("[data-live]"));

// Browsers don't restore the pane's scroll position, so Back from a log returns to the link that opened it.
const logLinks = () => [...pane.querySelectorAll('a[href^="/texts/"], a[href^="/attachments/"]')];

pane.addEventListener("click", ({ target }) => {
  const index = logLinks().indexOf(target.closest("a"));
  if (index >= 0) history.replaceState({ ...history.state, logLink: { id: current(), index } }, "");
});

export function returnToLogLink() {
  const left = history.state?.logLink;
  const link = left && left.id === current() && logLinks()[left.index];
  if (!link || performance.getEntriesByType("navigation")[0]?.type !== "back_forward") return;
  for (const fold of pane.querySelectorAll("details")) fold.open ||= fold.contains(link);
  link.scrollIntoView({ block: "center" });
  link.focus({ preventScroll: true });
}
