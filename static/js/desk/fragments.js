// Swaps in page fragments without disturbing the user's focus, selection or open menus.

const serverHtml = new WeakMap();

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
