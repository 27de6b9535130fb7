// Omit empty filters from the URL, to keep it short enough to share.
document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches("[data-tidy]")) return;
  for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
});

// Expand collapsed sections while printing.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll(".as-decided details:not([open])");
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});
