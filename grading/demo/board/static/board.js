// One board. Changes are applied card by card, so that they never disturb what is being typed.

import { call, download, watch } from "./api.js";
import { acceptCards, makeDraggable } from "./drag.js";
import { requireName, setUpName } from "./name.js";
import { clone, main, onSubmit, reporting, showAuthor } from "./ui.js";

const columns = new Map();
const cards = new Map();

function insertInOrder(list, element, order) {
  element.dataset.order = order;
  const next = [...list.children].find((other) => Number(other.dataset.order) > order);
  list.insertBefore(element, next ?? null);
}

function showComment(comment) {
  const list = cards.get(comment.card_id)?.querySelector(".comments");
  if (!list || list.querySelector(`[data-order="${comment.id}"]`)) return;
  const item = clone("comment").firstElementChild;
  item.querySelector(".author").textContent = comment.author;
  item.querySelector(".text").textContent = comment.text;
  insertInOrder(list, item, comment.id);
}

function buildCard(card) {
  const element = clone("card").firstElementChild;
  element.setAttribute("aria-label", card.text);
  element.querySelector(".text").textContent = card.text;
  showAuthor(element, card.author);
  makeDraggable(element, card.id);

  const form = element.querySelector("form");
  const toggle = element.querySelector("footer button");
  function setOpen(open) {
    form.hidden = !open;
    toggle.setAttribute("aria-expanded", open);
    (open ? form.elements.text : toggle).focus();
  }
  toggle.onclick = () => setOpen(form.hidden);
  onSubmit(form, async (text) => {
    showComment(await call("POST", `/cards/${card.id}/comments`, { text, author: requireName() }));
    setOpen(false);
  });
  return element;
}

// A change arrives twice, as a reply and as an event, and in either order.
function showCard(card) {
  if (!cards.has(card.id)) cards.set(card.id, buildCard(card));
  const element = cards.get(card.id);
  if (card.position > Number(element.dataset.order ?? 0)) {
    insertInOrder(columns.get(card.column_id).querySelector(".cards"), element, card.position);
  }
  card.comments?.forEach(showComment);
  for (const column of columns.values()) {
    column.querySelector(".count").textContent = column.querySelectorAll(".card").length;
  }
}

function buildColumn(board, column) {
  const element = clone("column").firstElementChild;
  element.setAttribute("aria-label", column.title);
  element.querySelector("h2").textContent = column.title;
  onSubmit(element.querySelector("form"), async (text) => {
    const card = { column_id: column.id, text, author: requireName() };
    showCard(await call("POST", `/boards/${board.id}/cards`, card));
  });
  acceptCards(element, reporting(async (id) => {
    showCard(await call("PATCH", `/cards/${id}`, { column_id: column.id }));
  }));
  return element;
}

function buildBoard(board) {
  main.replaceChildren(clone("board"));
  main.querySelector("h1").textContent = board.title;
  main.querySelector("#export").onclick = reporting(() => download(`/boards/${board.id}/export.csv`));
  for (const column of board.columns) columns.set(column.id, buildColumn(board, column));
  main.querySelector(".columns").append(...columns.values());
  setUpName();
}

export async function showBoard(id) {
  const refresh = reporting(async () => {
    try {
      const board = await call("GET", `/boards/${id}`);
      if (columns.size === 0) buildBoard(board);
      board.cards.forEach(showCard);
    } catch (error) {
      if (error.status !== 404) throw error;
      main.replaceChildren(clone("missing"));
    }
  });
  const handlers = { "card.added": showCard, "card.moved": showCard, "comment.added": showComment };
  await refresh();
  watch(`/ws/boards/${id}`, refresh, ({ event, data }) => handlers[event]?.(data));
}
