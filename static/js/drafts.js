// Saves each case's unsent decisions and comment in this tab's sessionStorage, for the user who typed them.
// Values are stored as the strings that were typed, because parsing a brief here would round its large numbers.

const PREFIX = "agency:draft:";
const OWNER_KEY = "agency:drafts-of";

export const caseIds = () => Object.keys(sessionStorage).filter((key) => key.startsWith(PREFIX)).map((key) => key.slice(PREFIX.length));

/** A draft has `forms` by action, and may have `open` (an action), `comment` and `unconfirmed` (the title of a case being sent). */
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

export const removeForms = (id) => update(id, (draft) => Object.assign(draft, { forms: {}, open: null, unconfirmed: null }));

function removeAll() {
  for (const id of caseIds()) sessionStorage.removeItem(PREFIX + id);
}

// A login that expires keeps the drafts, as long as the same user comes back.
const user = document.querySelector("[data-user]")?.dataset.user;
if (user && user !== sessionStorage.getItem(OWNER_KEY)) {
  removeAll();
  sessionStorage.setItem(OWNER_KEY, user);
}
document.addEventListener("submit", ({ target }) => target.matches("[data-logout]") && removeAll());
