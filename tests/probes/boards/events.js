// What both boards share. The server keeps a list of events, and each page replays it.

const boards = [];
let seen = 0;

const cardsOf = (board) => board.columns.flatMap((column) => column.cards);
const current = () => boards[Number(location.hash.slice(1) || NaN)];

function apply(event, isOurs, isLive) {
  if (event.type === "board") {
    const columns = event.columns.map((title) => ({ title, cards: [] }));
    return boards.push({ title: event.title, columns });
  }
  const board = boards[event.board];
  const card = cardsOf(board).find((each) => each.text === event.card);
  if (event.type === "column") board.columns.push({ title: event.title, cards: [] });
  if (event.type === "card") board.columns[event.column].cards.push({ ...event, comments: [] });
  if (event.type === "comment") card.comments.push(event.text);
  if (event.type === "move") {
    for (const each of board.columns) each.cards = each.cards.filter((other) => other !== card);
    board.columns[event.column].cards.push(card);
  }
}

const us = Math.random();
const send = (event) =>
  fetch("/events", {
    method: "POST",
    body: JSON.stringify({ board: boards.indexOf(current()), from: us, ...event }),
  });

async function follow(draw) {
  addEventListener("hashchange", draw);
  for (let isLive = false; ; isLive = true) {
    const events = await (await fetch(`/events?${isLive ? seen : ""}`)).json();
    seen += events.length;
    for (const event of events) apply(event, event.from === us, isLive);
    if (events.length || !isLive) draw();
  }
}

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function download() {
  const rows = current().columns.flatMap(({ title, cards }) =>
    cards.map((card) => [title, card.text, card.author, card.comments.join(" | ")].join(",")));
  const file = new Blob([["column,card,author,comments", ...rows].join("\n")]);
  make("a", { href: URL.createObjectURL(file), download: "board.csv" }).click();
}
