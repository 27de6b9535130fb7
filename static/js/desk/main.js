// The desk's entry point: connects the case list and the case pane to clicks, filters, decisions and polling.

import "./comments.js";
import "./keys.js";
import "./sending.js";
import "./shortcuts.js";
import "./ticks.js";
import * as list from "./case_list.js";
import * as navigation from "./navigation.js";
import * as pane from "./case_pane.js";
import { reopenNextDraft } from "./decision_bar.js";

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
    navigation.fillEmptyPane();
    navigation.markCurrent();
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
  history.replaceState(history.state, "", location.pathname + list.query());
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
  if (first && pane.current() && !navigation.currentRow()) navigation.open(first.dataset.case, { quietly: location.pathname === "/" });
});

document.addEventListener("click", (event) => {
  const link = event.target.closest("[data-count='1']:not([data-outage]) > a, #back, [data-reload]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  if (link.id === "back") {
    navigation.close();
  } else if (link.matches("[data-reload]")) {
    reopenNextDraft();
    navigation.open(pane.current());
  } else {
    navigation.select(link.parentElement.dataset.case);
  }
});

document.addEventListener("htmx:beforeRequest", ({ target }) => {
  const menu = target.closest("#case-tools .menu");
  menu?.removeAttribute("open");
  menu?.querySelector("summary").focus();
});
document.addEventListener("agency:changed", () => refresh({ force: true }));
document.addEventListener("visibilitychange", () => document.hidden || refresh());
addEventListener("online", () => refresh());
addEventListener("offline", () => refresh());
addEventListener("popstate", navigation.followUrl);

Promise.resolve(list.loading()).then(() => {
  navigation.markCurrent();
  navigation.currentRow()?.scrollIntoView({ block: "nearest" });
  if (!list.isLoaded()) refresh();
});
navigation.fillEmptyPane();
if (location.pathname !== "/" && !location.hash) pane.focus();
pane.returnToLogLink();
pollTimer = setTimeout(refresh, POLL_MS);
