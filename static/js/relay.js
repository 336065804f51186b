// The relay queue's drop zones.
for (const kind of ["dragenter", "dragleave", "drop"]) {
  document.addEventListener(kind, ({ target }) => {
    target.closest?.(".drop-zone")?.classList.toggle("over", kind === "dragenter");
  });
}

document.addEventListener("change", ({ target }) => {
  const zone = target.closest(".drop-zone");
  if (!zone) return;
  const hint = zone.querySelector("[data-chosen]");
  hint.dataset.chosen ||= hint.textContent;
  hint.textContent = [...target.files].map((file) => file.name).join(", ") || hint.dataset.chosen;
  zone.classList.toggle("chosen", target.files.length > 0);
});

// A result is final, and one with no artifact leaves the grader on the same revision.
document.addEventListener("submit", (event) => {
  if (!event.target.matches(".relay-result")) return;
  const { artifact, transcripts } = event.target.elements;
  if (transcripts.files.length && !artifact.files.length) {
    if (!confirm("Send it with no artifact? Do that only if the agent changed no files.")) event.preventDefault();
  }
});
