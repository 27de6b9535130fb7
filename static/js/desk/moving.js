// Which case is open: it is marked in the list, and named in the address and the tab's title.

import * as list from "./list.js";
import * as pane from "./pane.js";

const sideBySide = matchMedia("(width >= 56rem)");
// Where the open case's row last stood, so that moving goes on from there once it has left the list.
let lastIndex = 0;
let underWay = null;

/** While a case is on its way, a promise of whether it arrived. */
export const arrival = () => underWay;

function track(promise) {
  underWay = promise;
  return promise.finally(() => underWay === promise && (underWay = null));
}

export function currentRow() {
  const rows = list.rows();
  return rows.find((row) => row.dataset.case === pane.current()) ?? rows.find((row) => row.dataset.row === pane.incident());
}

export function mark() {
  const current = currentRow();
  for (const row of list.rows()) row.ariaCurrent = row === current ? "true" : null;
  if (current) lastIndex = list.rows().indexOf(current);
  const name = (location.pathname !== "/" && pane.title()) || "Queue";
  document.title = `${list.openCount() ? `(${list.openCount()}) ` : ""}${name} · Agency`;
}

function go(path) {
  if (location.pathname !== path) history.pushState(null, "", path + list.query());
}

async function show(id, quietly) {
  const loading = pane.open(id);
  mark();
  currentRow()?.scrollIntoView({ block: "nearest" });
  const arrived = await loading;
  if (arrived && !quietly) enter(id);
  mark();
  return arrived;
}

function enter(id) {
  go(`/escalations/${id}/`);
  pane.focus();
  mark();
}

/** `quietly` leaves the address and the focus alone. */
export const open = (id, { quietly = false } = {}) => track(show(id, quietly));
export const pick = (id) => (id === pane.current() && !underWay ? enter(id) : open(id));

export function close() {
  pane.close();
  go("/");
  mark();
}

/** Where there is room, the most urgent case is shown without being asked for. */
export function fillEmptyPane() {
  const [first] = list.present();
  if (first && sideBySide.matches && !pane.current()) open(first.dataset.case, { quietly: true });
}

function neighbour(step) {
  const rows = list.rows();
  const at = rows.indexOf(currentRow());
  const ahead = step > 0 ? rows.slice(at < 0 ? lastIndex : at + 1) : rows.slice(0, at < 0 ? lastIndex : at).reverse();
  return ahead.find((row) => !row.matches(".gone"));
}

export function move(step) {
  if (list.loading()) return track(list.loading().then(() => move(step)));
  const row = neighbour(step);
  if (row) return open(row.dataset.case);
  if (step > 0) document.querySelector("#list [rel=next]")?.click();
}

export const moveOnFrom = async (id) => pane.current() === id && track(showNextAfter(id));

async function showNextAfter(id) {
  await list.loading();
  const row = currentRow();
  // An incident's row stays, for its next member.
  const staysOn = row?.dataset.count > 1 ? row.dataset.row : null;
  if (staysOn) await list.refresh({ force: true }).catch(() => {});
  if (pane.current() !== id) return false;
  const rest = list.present().find((each) => each.dataset.row === staysOn && each.dataset.case !== id);
  const next = rest ?? neighbour(1) ?? neighbour(-1);
  if (row && !rest) list.drop(row);
  if (next) return show(next.dataset.case, false);
  close();
  return false;
}

export function followAddress() {
  const id = location.pathname.match(/^\/escalations\/([^/]+)\/$/)?.[1];
  if (location.search !== list.query()) return location.reload();
  if (!id) {
    pane.close();
    fillEmptyPane();
  } else if (id !== pane.current()) {
    open(id, { quietly: true });
  }
  mark();
}
