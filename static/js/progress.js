// A refresh must not take away a reason that is being typed.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const reasons = [...detail.target.querySelectorAll("input[name=reason]")];
  if (reasons.some((input) => input.value || input === document.activeElement)) {
    detail.shouldSwap = false;
  }
});
