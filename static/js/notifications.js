// Browser notifications for new cases. The choice is stored in this browser, for this user, and its tabs share it.

const POLL_MS = 10_000;
const MAX_AT_ONCE = 3;
const { user, arrivalsUrl } = document.querySelector(".shell").dataset;
// Present while notifications are on. It maps each recent case or incident to the highest severity seen.
const STORAGE_KEY = `agency:notified:${user}`;
const toggle = document.getElementById("browser-notifications");

const isOn = () => localStorage.getItem(STORAGE_KEY) !== null && window.Notification?.permission === "granted";

/** Returns the recent arrivals, with the most severe case standing for each incident. */
async function fetchArrivals() {
  // Not requests.js, which reloads the page when the login expires: a form may be half filled in.
  const response = await fetch(arrivalsUrl, { redirect: "error", signal: AbortSignal.timeout(POLL_MS) });
  const { cases } = await response.json();
  return [...new Map(cases.sort((a, b) => a.level - b.level).map((item) => [item.key, item])).values()];
}

const remember = (arrivals) => localStorage.setItem(STORAGE_KEY, JSON.stringify(Object.fromEntries(arrivals.map(({ key, level }) => [key, level]))));

function notify({ key, title, body, url }) {
  const notification = new Notification(title, { body, tag: `agency:${key}`, renotify: true });
  notification.addEventListener("click", () => {
    window.open(url); // A new tab, so that nothing typed in this one is lost.
    notification.close();
  });
}

async function poll() {
  const arrivals = await fetchArrivals();
  if (!isOn()) return;
  const seen = JSON.parse(localStorage.getItem(STORAGE_KEY));
  const news = arrivals.filter(({ key, level }) => level > (seen[key] ?? 0));
  remember(arrivals);
  if (news.length <= MAX_AT_ONCE) news.forEach(notify);
  else notify({ key: "several", title: `${news.length} new cases or incidents`, body: "They are waiting for a decision.", url: "/" });
}

/** Returns why notifications can't be turned on, if they can't. */
async function turnOn() {
  if (!isSecureContext) return "Browsers allow notifications only over HTTPS, or on localhost.";
  if (!window.Notification) return "This browser has no notifications.";
  if (await Notification.requestPermission() !== "granted") return "This browser blocks Agency’s notifications. Allow them in its settings for this site.";
  const arrivals = await fetchArrivals().catch(() => null);
  if (!arrivals) return "The server can’t be reached. Try again.";
  try {
    notify({ key: "on", title: "Notifications are on", body: "New cases will appear like this.", url: "/" });
  } catch {
    return "This browser doesn’t let a page show notifications. Add a contact channel instead.";
  }
  remember(arrivals);
  return "";
}

if (toggle) {
  const problem = document.getElementById("browser-notifications-problem");
  toggle.checked = isOn();
  toggle.addEventListener("change", async () => {
    localStorage.removeItem(STORAGE_KEY);
    problem.textContent = toggle.checked ? await turnOn() : "";
    problem.hidden = !problem.textContent;
    toggle.checked = isOn();
  });
}

// A failed poll needs no message: the next one covers the same minutes.
const pollIfOn = () => isOn() && navigator.locks.request(STORAGE_KEY, poll).catch(() => {});
setInterval(pollIfOn, POLL_MS);
addEventListener("online", pollIfOn);
pollIfOn();
