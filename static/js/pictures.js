// Opens a larger view of a picture. Without this script, or with a modifier key, its link opens the picture itself.

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);

function showLarger(link) {
  const { alt } = link.querySelector("img");
  const bar = element("form", { method: "dialog" });
  bar.append(
    element("span", { className: "grow truncate muted small", textContent: alt }),
    element("a", { className: "button small", href: link.href, target: "_blank", textContent: "Full size" }),
    element("button", { className: "button small", autofocus: true, textContent: "Close" }),
  );
  // The dialog is a child of the body, so a refresh of the case doesn't replace it.
  const dialog = element("dialog", { className: "picture-view", ariaLabel: alt });
  dialog.append(bar, element("img", { src: link.href, alt }));
  dialog.addEventListener("click", ({ target }) => bar.contains(target) || dialog.close());
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-picture]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  showLarger(link);
});

for (const name of ["popstate", "pagehide"]) addEventListener(name, () => document.querySelector(".picture-view")?.close());
