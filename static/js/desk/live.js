// Fetching parts of the page, and putting them in without disturbing whoever is using it.

const PATIENCE_MS = 15_000;
const sources = new WeakMap();

/** The answer, unless the login has ended: then the page reloads, to the login form. */
export async function get(url, { target = "", signal = AbortSignal.timeout(PATIENCE_MS) } = {}) {
  const response = await fetch(url, { signal, headers: { "HX-Request": "true", "HX-Target": target } });
  if (response.headers.has("HX-Refresh")) location.reload();
  if (!response.ok || response.headers.has("HX-Refresh")) throw new Error(`The server answered ${response.status}.`);
  return response;
}

export function parse(html) {
  const holder = document.createElement("template");
  holder.innerHTML = html;
  return holder.content;
}

// A CSRF token and a relative time differ from answer to answer without anything having changed.
const essence = (element) => element.outerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"|data-relative="">[^<]*/g, "");

/** Notes what the server sent, before scripts and people alter it. */
export function remember(elements) {
  for (const element of elements) sources.set(element, essence(element));
}

export function holdsSelection(element) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(element, true);
}

/** Replaces `old` only if the server now says something else, and keeps the focus where it was. */
export function update(old, fresh) {
  if (sources.get(old) === essence(fresh)) return old;
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  remember([fresh]);
  old.replaceWith(fresh);
  htmx.process(fresh);
  if (focused) fresh.querySelector(focused.id ? `#${focused.id}` : focused.localName)?.focus({ preventScroll: true });
  return fresh;
}

/** Updates each `data-live` element, but for one with selected text or an open menu. */
export function updateParts(content) {
  for (const fresh of content.querySelectorAll("[data-live]")) {
    const old = document.getElementById(fresh.id);
    if (old && !holdsSelection(old) && !old.querySelector(".menu[open]")) update(old, fresh);
  }
}
