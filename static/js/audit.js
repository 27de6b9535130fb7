// Leaves empty filters out of the address, so that it is short enough to share.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches("[data-tidy]")) return;
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});

// Paper has no folds.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll(".as-decided details:not([open])");
  for (const fold of closed) fold.open = true;
  addEventListener("afterprint", () => closed.forEach((fold) => (fold.open = false)), { once: true });
});
