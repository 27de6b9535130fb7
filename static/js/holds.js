// The notices about the user's own decisions, on every page: one that can be undone, cancelled ones, and unconfirmed ones.

import * as drafts from "./drafts.js";
import { get, parse, post } from "./requests.js";
import { showProblem } from "./toasts.js";

const POLL_MS = 1000;
// A send that the last page started may still be on its way.
const CONFIRM_AFTER_MS = 2000;
const region = document.getElementById("holds");

let pollTimer;
let version = 0;
let pendingSend = null;
let lastSent = null;
let voteForm = null;

/** Shows the notices and messages in a response. A notice that is already there stays, so a click on it isn't lost. */
export function showNotices(html) {
  const content = parse(html);
  const fresh = [...content.getElementById("holds").children];
  for (const old of [...region.children]) if (!content.getElementById(old.id)) old.remove();
  for (const notice of fresh) {
    const old = document.getElementById(notice.id);
    if (old) old.querySelector("[data-countdown]")?.replaceWith(notice.querySelector("[data-countdown]"));
    else region.append(notice);
  }
  region.before(...content.querySelectorAll("[hx-swap-oob] .toast"));
  voteForm = content.querySelector("[data-vote]") ?? voteForm;
  version += 1;
  watch();
}

export async function refreshNotices() {
  const asked = version;
  try {
    const html = await (await get(region.dataset.url)).text();
    if (asked === version) showNotices(html);
  } catch {
    watch();
  }
}

function watch() {
  clearTimeout(pollTimer);
  if (region.querySelector("[data-undo]")) pollTimer = setTimeout(refreshNotices, POLL_MS);
}

/** Makes `u` mean this decision, and not one before it. The promise resolves to whether the send was accepted. */
export function undoAfter(send, id, title) {
  pendingSend = send;
  voteForm = null;
  send.then((accepted) => {
    if (pendingSend === send) pendingSend = null;
    if (accepted) lastSent = { id, title };
  });
}

function undo() {
  const form = region.querySelector("[data-undo]");
  const meant = lastSent;
  lastSent = null;
  if (!meant || meant.id === form?.dataset.undo) form?.requestSubmit();
  else if (meant.id === voteForm?.dataset.undo) takeBackVote();
  else if (!region.querySelector(`[data-dismiss="${meant.id}"]`)) showProblem(`Too late to undo: the decision on “${meant.title}” is final.`, meant.id);
}

/** A vote that isn't the last has no notice, because it can be taken back for as long as the case is open. */
function takeBackVote() {
  document.body.append(voteForm);
  voteForm.requestSubmit();
  voteForm.remove();
  voteForm = null;
}

async function confirmSent(id) {
  const page = parse(await (await get(`/escalations/${id}/`, { target: "case" })).text());
  const { unconfirmed } = drafts.read(id);
  if (!unconfirmed) return;
  if (page.querySelector("[data-mine]")) {
    drafts.removeForm(id, unconfirmed.action);
    refreshNotices();
  } else {
    drafts.update(id, (draft) => delete draft.unconfirmed);
    showProblem(`Your decision on “${unconfirmed.title}” was not sent. Your draft is kept.`, id);
  }
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("textarea, select, input:not([type=checkbox], [type=radio])");
  if (event.key !== "u" || isTyping || event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  event.preventDefault();
  if (pendingSend) pendingSend.then((accepted) => accepted && undo());
  else undo();
});

document.addEventListener("submit", ({ target: { dataset } }) => {
  if (!dataset.undo) return;
  if (lastSent?.id === dataset.undo) lastSent = null;
  // The server has the draft of the undone decision, which may have been sent from another tab.
  drafts.removeForm(dataset.undo, dataset.action);
});

region.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.matches("[data-dismiss]")) return;
  event.preventDefault();
  try {
    showNotices(await (await post(form.action, new FormData(form))).text());
  } catch {
    form.remove();
  }
});

for (const id of drafts.caseIds().filter((each) => drafts.read(each).unconfirmed)) {
  // If this fails too, the next page asks again.
  setTimeout(() => confirmSent(id).catch(() => {}), CONFIRM_AFTER_MS);
}
watch();
