// The queue's rows. While someone is using them they hold still: new rows join at the end, and closed ones
// stay, struck out. The list is sorted again once it is left alone.

import { get, holdsSelection, parse, remember, update, updateParts } from "./live.js";

const POINTER_REST_MS = 8000;
// Claims lapse and PostgreSQL may commit events out of order, so now and then the list is read regardless.
const FULL_READ_MS = 60_000;

const queue = document.getElementById("queue");
const list = document.getElementById("list");
const holder = document.getElementById("rows");
const sortButton = document.getElementById("sort");

let wanted = rows().map((row) => row.dataset.row);
let pointedAt = -Infinity;
let readAt = performance.now();
let latestRead = 0;
let behind = false;
let firstRead = null;

/** While the first rows are on their way, a promise of them. */
export const loading = () => firstRead;

export function rows() {
  return [...holder.children];
}

export const present = () => rows().filter((row) => !row.matches(".gone"));
export const isRead = () => Boolean(list.dataset.seen);
export const query = () => list.dataset.query;
export const openCount = () => Number(list.dataset.open);
export const tickOf = (row) => row?.querySelector("input");

function inUse() {
  return performance.now() - pointedAt < POINTER_REST_MS
    || holder.querySelector(":checked")
    || holdsSelection(holder)
    || document.activeElement.matches("textarea");
}

function merge(freshRows, restart) {
  const shown = new Map(rows().map((row) => [row.dataset.row, row]));
  wanted = freshRows.map((row) => row.dataset.row);
  behind = false;
  for (const fresh of freshRows) {
    const old = shown.get(fresh.dataset.row);
    if (!old) {
      remember([fresh]);
      holder.append(fresh);
    } else if (tickOf(old)?.checked || (holdsSelection(old) && !restart)) {
      // A ticked incident goes on standing for the members that it had when it was ticked.
      behind = true;
    } else {
      update(old, fresh);
    }
  }
  for (const row of rows()) row.classList.toggle("gone", !wanted.includes(row.dataset.row));
}

function sort() {
  const shown = new Map(rows().map((row) => [row.dataset.row, row]));
  const focused = document.activeElement;
  holder.querySelectorAll(".gone").forEach((row) => row.remove());
  wanted.filter((key) => shown.has(key)).forEach((key, index) => {
    if (holder.children[index] !== shown.get(key)) holder.insertBefore(shown.get(key), holder.children[index]);
  });
  if (focused !== document.activeElement) focused.focus({ preventScroll: true });
  sortButton.hidden = true;
  countTicks();
}

/** Resolves to whether there was news. `search` starts afresh with other filters; `force` reads even with no news. */
export async function refresh({ search, force = false } = {}) {
  const restart = search !== undefined;
  if (restart) list.dataset.query = search;
  const url = new URL(queue.dataset.url + query(), location);
  const due = performance.now() - readAt > FULL_READ_MS || (behind && !inUse());
  if (!restart && !force && !due) url.searchParams.set("seen", list.dataset.seen);
  const read = url.searchParams.has("seen") ? latestRead : ++latestRead;
  const response = await get(url);
  const html = await response.text();
  if (read !== latestRead && isRead()) return true;
  if (response.status === 204) {
    list.dataset.seen = response.headers.get("Agency-Seen");
  } else {
    const content = parse(html);
    readAt = performance.now();
    Object.assign(list.dataset, content.getElementById("list").dataset);
    updateParts(content);
    merge([...content.getElementById("rows").children], restart);
  }
  if (restart || !inUse()) sort();
  else sortButton.hidden = present().every((row, index) => row.dataset.row === wanted[index]);
  return response.status !== 204;
}

export function drop(row) {
  row.remove();
  countTicks();
}

function countTicks() {
  const ticked = rows().filter((row) => tickOf(row)?.checked);
  const cases = ticked.reduce((sum, row) => sum + Number(row.dataset.count), 0);
  document.getElementById("ticked-count").textContent = cases ? `${cases.toLocaleString("en")} ticked` : "";
}

remember(queue.querySelectorAll("[data-live], [data-row]"));
countTicks();
// A case's own page comes without the rows.
if (!isRead()) firstRead = refresh({ search: location.search }).catch(() => {}).finally(() => (firstRead = null));
holder.addEventListener("pointermove", () => (pointedAt = performance.now()));
holder.addEventListener("pointerleave", () => (pointedAt = -Infinity));
holder.addEventListener("change", countTicks);
sortButton.addEventListener("click", sort);
document.getElementById("ticked").addEventListener("reset", () => setTimeout(countTicks));
