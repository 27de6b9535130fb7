// Saves each case's unsent decisions and comment in this tab's sessionStorage, for the user who typed them.
// Values are stored as the strings that were typed, because parsing a brief here would round its large numbers.

const PREFIX = "agency:draft:";
const OWNER_KEY = "agency:drafts-of";

export const caseIds = () => Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX)).map((key) => key.slice(PREFIX.length));

/** A draft has `forms` by action, and may have `open` (an action), `comment` and `unconfirmed` (the title and action of a send). */
export const read = (id) => JSON.parse(sessionStorage.getItem(PREFIX + id)) ?? { forms: {} };

export function update(id, edit) {
  const draft = read(id);
  edit(draft);
  try {
    if (Object.keys(draft.forms).length || draft.comment) sessionStorage.setItem(PREFIX + id, JSON.stringify(draft));
    else sessionStorage.removeItem(PREFIX + id);
  } catch {
    // Storage is full. An older version must not come back in place of what is typed.
    sessionStorage.removeItem(PREFIX + id);
  }
}

export function removeForm(id, action) {
  update(id, (draft) => {
    delete draft.forms[action];
    delete draft.open;
    if (draft.unconfirmed?.action === action) delete draft.unconfirmed;
  });
}

function removeAll() {
  for (const id of caseIds()) sessionStorage.removeItem(PREFIX + id);
}

function changeOwner(owner) {
  if (owner === sessionStorage.getItem(OWNER_KEY)) return;
  removeAll();
  sessionStorage.setItem(OWNER_KEY, owner);
}

// Tabs share one login, so each tells the others who has it. A login that only expires keeps the drafts.
const tabs = new BroadcastChannel(OWNER_KEY);
const user = document.querySelector("[data-user]")?.dataset.user;

function announce(owner) {
  changeOwner(owner);
  tabs.postMessage(owner);
}

tabs.addEventListener("message", ({ data: owner }) => {
  changeOwner(owner);
  if (user && owner && owner !== user) location.reload();
});
if (user) announce(user);
document.addEventListener("submit", ({ target }) => target.matches("[data-logout]") && announce(""));
