// Keeps relative times up to date, and shows the exact time in the viewer's time zone as a tooltip.

const UNITS = [["y", 365 * 86400], ["d", 86400], ["h", 3600], ["m", 60]];
const { timeZone, now } = document.documentElement.dataset;
// Compute ages from the server's clock, because the browser's may be minutes off.
const skew = Date.parse(now) - Date.now() || 0;

function exactFormat(zone) {
  try {
    return new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long", timeZone: zone });
  } catch {
    return exactFormat(undefined);
  }
}

// The server sends UTC for a user who hasn't chosen a time zone, so use the browser's zone in that case.
const exact = exactFormat(timeZone === "UTC" ? undefined : timeZone);

function relative(moment) {
  const seconds = (Date.now() + skew - moment) / 1000;
  const unit = UNITS.find(([, size]) => Math.abs(seconds) >= size);
  if (!unit) return seconds > -2 ? "just now" : "in under 1m";
  const span = Math.floor(Math.abs(seconds) / unit[1]) + unit[0];
  return seconds > 0 ? `${span} ago` : `in ${span}`;
}

function refresh() {
  const selection = getSelection();
  for (const time of document.querySelectorAll("time[data-relative]")) {
    const text = relative(Date.parse(time.dateTime));
    if (time.textContent !== text && !selection.containsNode(time, true)) time.textContent = text;
  }
}

document.addEventListener("mouseover", ({ target }) => {
  if (target.matches?.("time[datetime][title]")) target.title = exact.format(Date.parse(target.dateTime));
});
setInterval(refresh, 20_000);
