// The case in the right pane: opening one, and keeping its live parts true. Its forms are never touched.

import { get, parse, remember, updateParts } from "./live.js";

const desk = document.getElementById("desk");
const pane = document.getElementById("case");
const commentDrafts = new Map();

let opening = null;
let latestRead = 0;

const head = () => document.getElementById("case-head")?.dataset;
const commentBox = () => document.getElementById("comment_text");

/** The case that is shown, or on its way. */
export const current = () => opening?.id ?? head()?.case;
export const incident = () => (opening ? undefined : head()?.incident);
export const title = () => head()?.title;
export const focus = () => pane.focus({ preventScroll: true });

function show(html) {
  if (commentBox()) commentDrafts.set(head().case, commentBox().value);
  htmx.swap(pane, html, { swapStyle: "innerHTML", swapDelay: 0, settleDelay: 0 });
  remember(pane.querySelectorAll("[data-live]"));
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

/** Resolves to whether it is now shown: a later call overtakes an earlier one. */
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

/** An agent's waiting makes no event, so an open case is read even when there is no news. */
export async function refresh(news) {
  const shown = head();
  if (!shown || (!news && (document.hidden || pane.querySelector("[data-closed]")))) return;
  const read = ++latestRead;
  const html = await (await get(shown.url)).text();
  if (read === latestRead && head() === shown) updateParts(parse(html));
}

remember(pane.querySelectorAll("[data-live]"));
