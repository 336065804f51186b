// Dragging cards between columns.

// A type of our own, so that a card dropped on a text field is not pasted into it.
const CARD = "application/x-card";

export function makeDraggable(card, id) {
  card.addEventListener("dragstart", (event) => {
    event.dataTransfer.setData(CARD, id);
    event.dataTransfer.effectAllowed = "move";
    card.classList.add("dragging");
  });
  card.addEventListener("dragend", () => card.classList.remove("dragging"));
}

export function acceptCards(column, onDrop) {
  function hover(event) {
    if (!event.dataTransfer.types.includes(CARD)) return;
    event.preventDefault();
    column.classList.add("target");
  }
  column.addEventListener("dragenter", hover);
  column.addEventListener("dragover", hover);
  column.addEventListener("dragleave", (event) => {
    if (!column.contains(event.relatedTarget)) column.classList.remove("target");
  });
  column.addEventListener("drop", (event) => {
    const id = event.dataTransfer.getData(CARD);
    if (!id) return;
    event.preventDefault();
    column.classList.remove("target");
    onDrop(id);
  });
}
