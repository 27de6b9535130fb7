// The case pane: opens a case and keeps its `data-live` parts up to date. A refresh never touches its forms.

import { get, parse, recordServerHtml, updateParts } from "./fragments.js";

const desk = document.getElementById("desk");
const pane = document.getElementById("case");
const commentDrafts = new Map();

let opening = null;
let latestRequestId = 0;

const head = () => document.getElementById("case-head")?.dataset;
const commentBox = () => document.getElementById("comment_text");

/** Returns the id of the case that is loading, or else of the one that is shown. */
export const current = () => opening?.id ?? head()?.case;
export const incident = () => (opening ? undefined : head()?.incident);
export const title = () => head()?.title;
export const focus = () => pane.focus({ preventScroll: true });

function show(html) {
  if (commentBox()) commentDrafts.set(head().case, commentBox().value);
  htmx.swap(pane, html, { swapStyle: "innerHTML", swapDelay: 0, settleDelay: 0 });
  recordServerHtml(pane.querySelectorAll("[data-live]"));
  if (commentBox()) commentBox().value = commentDrafts.get(head().case) ?? "";
  desk.classList.toggle("shows-case", Boolean(head()));
  pane.scrollTop = 0;
}

async function load(id, signal) {
  try {
    const response = await get(`/escalations/${id}/`, { target: "case", signal });
    show(await response.text());
    return true;
  } catch {
    if (!signal.aborted) document.dispatchEvent(new CustomEvent("agency:problem", { detail: "That case couldn’t be opened. Try again." }));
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
  if (requestId === latestRequestId && head() === shown) updateParts(parse(html));
}

recordServerHtml(pane.querySelectorAll("[data-live]"));
