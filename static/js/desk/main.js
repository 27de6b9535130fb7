// The desk's entry point: connects the case list and the case pane to clicks, filters, decisions and polling.

import "./keys.js";
import * as list from "./list.js";
import * as moving from "./moving.js";
import * as pane from "./pane.js";

const POLL_MS = 4000;
const HIDDEN_POLL_MS = 30_000;
const FILTER_DEBOUNCE_MS = 250;
const filters = document.getElementById("filters");
const offline = document.getElementById("offline");

let pollTimer;
let filterTimer;

async function refresh(options) {
  clearTimeout(pollTimer);
  try {
    const changed = await list.refresh(options);
    moving.fillEmptyPane();
    moving.mark();
    await pane.refresh(changed);
    offline.hidden = true;
  } catch {
    offline.hidden = false;
  }
  clearTimeout(pollTimer);
  pollTimer = setTimeout(refresh, document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

async function applyFilters() {
  clearTimeout(filterTimer);
  const chosen = new URLSearchParams([...new FormData(filters)].filter(([, value]) => value));
  await refresh({ search: chosen.size ? `?${chosen}` : "" });
  history.replaceState(null, "", location.pathname + list.query());
}

filters.addEventListener("input", () => {
  clearTimeout(filterTimer);
  filterTimer = setTimeout(applyFilters, FILTER_DEBOUNCE_MS);
});

filters.addEventListener("submit", async (event) => {
  event.preventDefault();
  filters.querySelector(".menu").open = false;
  document.activeElement.blur();
  await applyFilters();
  const [first] = list.rows();
  if (first && pane.current() && !moving.currentRow()) moving.open(first.dataset.case, { quietly: location.pathname === "/" });
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-count='1'] > a, #back, [data-reload]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (link.id === "back") moving.close();
  else if (link.matches("[data-reload]")) moving.open(pane.current());
  else moving.pick(link.parentElement.dataset.case);
});

document.addEventListener("htmx:beforeRequest", ({ target }) => {
  const menu = target.closest("#case-tools .menu");
  menu?.removeAttribute("open");
  menu?.querySelector("summary").focus();
});
document.addEventListener("agency:changed", () => refresh({ force: true }));
document.addEventListener("agency:decided", ({ detail }) => {
  moving.moveOnFrom(detail.id).finally(() => refresh({ force: true }));
});
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("online", () => refresh());
addEventListener("offline", () => refresh());
addEventListener("popstate", moving.followAddress);

Promise.resolve(list.loading()).then(() => {
  moving.mark();
  moving.currentRow()?.scrollIntoView({ block: "nearest" });
  if (!list.isRead()) refresh();
});
moving.fillEmptyPane();
if (location.pathname !== "/" && !location.hash) pane.focus();
pollTimer = setTimeout(refresh, POLL_MS);
