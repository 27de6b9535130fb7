// Fetches page fragments and swaps them in without disturbing the user's focus, selection or open menus.

const TIMEOUT_MS = 15_000;
const serverHtml = new WeakMap();

/** Fetches a fragment and throws on an error. If the session has expired, reloads the page to show the login form. */
export async function get(url, { target = "", signal = AbortSignal.timeout(TIMEOUT_MS) } = {}) {
  const response = await fetch(url, { signal, headers: { "HX-Request": "true", "HX-Target": target } });
  if (response.headers.has("HX-Refresh")) location.reload();
  if (!response.ok || response.headers.has("HX-Refresh")) throw new Error(`The server answered ${response.status}.`);
  return response;
}

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

// Strip CSRF tokens and relative times, which differ between responses even when nothing has changed.
const comparableHtml = (element) => element.outerHTML.replace(/name="csrfmiddlewaretoken" value="\w+"|data-relative="">[^<]*/g, "");

/** Records each element's HTML as the server sent it, before scripts or the user change it. */
export function recordServerHtml(elements) {
  for (const element of elements) serverHtml.set(element, comparableHtml(element));
}

export function containsSelection(element) {
  const selection = getSelection();
  return !selection.isCollapsed && selection.containsNode(element, true);
}

/** Replaces `old` only if the server's HTML has changed, and preserves the focus. */
export function update(old, fresh) {
  if (serverHtml.get(old) === comparableHtml(fresh)) return old;
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  recordServerHtml([fresh]);
  old.replaceWith(fresh);
  htmx.process(fresh);
  if (focused) fresh.querySelector(focused.id ? `#${focused.id}` : focused.localName)?.focus({ preventScroll: true });
  return fresh;
}

/** Updates each `data-live` element, unless it contains selected text or an open menu. */
export function updateParts(content) {
  for (const fresh of content.querySelectorAll("[data-live]")) {
    const old = document.getElementById(fresh.id);
    if (old && !containsSelection(old) && !old.querySelector(".menu[open]")) update(old, fresh);
  }
}
