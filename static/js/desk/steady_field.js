// A suggestion or an event that arrives above the comment box must not push it away from someone who is typing.

/** Runs `change`, then scrolls the pane so that its focused text box is where it was on the screen. */
export function keepingFieldSteady(pane, change) {
  const field = pane.querySelector(".case textarea:focus");
  const top = field?.getBoundingClientRect().top;
  change();
  if (field?.isConnected) pane.scrollTop += field.getBoundingClientRect().top - top;
}
