// Keeps the list's ticks in the history entry, by id. A browser would restore them by position, onto other cases.

import * as list from "./case_list.js";

const incidentOf = (value) => value.slice(0, value.lastIndexOf(":"));

function save() {
  const ticked = list.rows().filter((row) => list.checkboxOf(row)?.checked);
  const rowTicks = ticked.map((row) => ({ value: list.checkboxOf(row).value, count: Number(row.dataset.count) }));
  history.replaceState({ ...history.state, rowTicks }, "");
}

function restore() {
  const ticks = history.state?.rowTicks ?? [];
  for (const row of list.rows()) {
    const box = list.checkboxOf(row);
    const isSame = ({ value }) => (box.name === "incident" ? incidentOf(value) === row.dataset.row : value === box.value);
    const tick = box && ticks.find(isSame);
    if (!tick) continue;
    // An incident's value names its last member, so the tick doesn't cover cases that arrived since.
    box.value = tick.value;
    row.dataset.count = Math.min(tick.count, row.dataset.count);
    box.checked = true;
  }
  list.updateCheckedCount();
}

document.getElementById("rows").addEventListener("change", save);
document.getElementById("ticked").addEventListener("reset", () => setTimeout(save));
document.getElementById("ticked").addEventListener("submit", save);
// The ticks on the screen stay as they are when Back only changes the open case.
addEventListener("popstate", save);
Promise.resolve(list.loading()).then(restore);
