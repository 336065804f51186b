// The list of boards.

import { call, watch } from "./api.js";
import { clone, main, onSubmit, reporting } from "./ui.js";

function tile(board) {
  const item = clone("tile");
  const day = new Date(board.created_at).toLocaleDateString(undefined, { dateStyle: "medium" });
  const cards = `${board.card_count} ${board.card_count === 1 ? "card" : "cards"}`;
  item.querySelector("a").href = `/boards/${board.id}`;
  item.querySelector("strong").textContent = board.title;
  item.querySelector(".meta").textContent = `${cards} · ${day}`;
  return item;
}

const refresh = reporting(async () => {
  const boards = await call("GET", "/boards");
  main.querySelector(".boards").replaceChildren(...boards.map(tile));
  main.querySelector(".empty").hidden = boards.length > 0;
});

export async function showHome() {
  main.replaceChildren(clone("home"));
  onSubmit(main.querySelector("form"), async (title) => {
    const board = await call("POST", "/boards", { title });
    location.assign(`/boards/${board.id}`);
  });
  await refresh();
  watch("/ws", refresh, refresh);
}
