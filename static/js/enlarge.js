// A link with `data-enlarge` shows its picture over the page. The arrow keys move among the
// pictures of the nearest `data-pictures`, as from before a correction to after it.
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const button = (textContent, onclick) => make("button", { type: "button", className: "button small", textContent, onclick });

function enlarge(chosen) {
  const links = [...(chosen.closest("[data-pictures]")?.querySelectorAll("a[data-enlarge]") ?? [chosen])];
  let place = links.indexOf(chosen);
  const dialog = make("dialog", { className: "enlarged", ariaLabel: "Picture" });
  const [header, caption, image] = [make("header"), make("p", { ariaLive: "polite" }), make("img")];
  const original = make("a", { className: "button small quiet", textContent: "Full size", target: "_blank" });
  const close = button("Close", () => dialog.close());

  function show(step) {
    place = (place + step + links.length) % links.length;
    const link = links[place];
    image.src = original.href = link.href;
    image.alt = link.querySelector("img").alt;
    const when = link.closest("[role=group]")?.ariaLabel;
    const among = links.length > 1 && `${place + 1} of ${links.length}`;
    caption.textContent = [when, image.alt, among].filter(Boolean).join(" · ");
  }

  const arrows = links.length > 1 ? [button("Previous", () => show(-1)), button("Next", () => show(1))] : [];
  header.append(caption, original, ...arrows, close);
  dialog.append(header, image);
  dialog.onkeydown = (event) => {
    event.stopPropagation(); // The page behind has keys of its own.
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) show(step);
  };
  dialog.onclick = ({ target }) => target === dialog && dialog.close();
  dialog.onclose = () => dialog.remove();
  close.autofocus = true;
  show(0);
  document.body.append(dialog);
  dialog.showModal();
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-enlarge]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  enlarge(link);
});
