// Most refreshes change nothing, and a needless swap would lose a selection or a click.
let shown = null;
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.id !== "live" || !detail.shouldSwap) return;
  // The token is masked anew in every reply.
  const fetched = detail.serverResponse.replace(/<input[^>]*csrfmiddlewaretoken[^>]*>/, "");
  detail.shouldSwap = fetched !== shown;
  shown = fetched;
});
