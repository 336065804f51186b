import { showBoard } from "./board.js";
import { showHome } from "./home.js";

const boardId = location.pathname.match(/^\/boards\/(\w+)$/)?.[1];
if (boardId) showBoard(boardId);
else showHome();
