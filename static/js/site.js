// What every page shares.
import { follow } from "./socket.js";
import { toast } from "./toast.js";

// <body data-live="/sockets/…"> gets a "changed" event, at most once a second, for hx-trigger.
if (document.body.dataset.live) {
  let timer = null;
  const changed = () => {
    timer ??= setTimeout(() => {
      timer = null;
      document.body.dispatchEvent(new Event("changed"));
    }, 1_000);
  };
  follow(document.body.dataset.live, { onMessage: changed, onOpen: changed });
}

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  toast(xhr.status === 401 ? xhr.responseText : `The server answered with error ${xhr.status}.`);
});

document.addEventListener("click", async ({ target }) => {
  for (const menu of document.querySelectorAll("details.menu[open]")) {
    if (!menu.contains(target) || target.closest("button[type=button]")) menu.open = false;
  }
  const copy = target.closest("[data-copy]");
  if (copy) {
    try {
      await navigator.clipboard.writeText(copy.dataset.copy);
      toast("Copied.", "success");
    } catch {
      toast("The browser refused to copy. Select the text and copy it yourself.");
    }
  }
});

document.addEventListener("keydown", ({ key }) => {
  if (key !== "Escape") return;
  for (const menu of document.querySelectorAll("details.menu[open]")) menu.open = false;
});
