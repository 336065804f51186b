// Makes an element's children match new ones while keeping the nodes that are already there,
// so that focus, scrolling, open menus and drawn charts outlast a refresh.
export function patchChildren(parent, wanted) {
  const ids = new Set([...wanted.children].map((child) => child.id));
  for (const child of [...parent.children]) {
    if (child.id && !ids.has(child.id)) remove(child);
  }
  const present = [...parent.childNodes].filter(matters);
  for (const node of [...wanted.childNodes].filter(matters)) {
    const [next] = present;
    if (next?.nodeName === node.nodeName && next.id === node.id) patch(present.shift(), node);
    else parent.insertBefore(node, next ?? null);
  }
  present.forEach(remove);
}

const matters = (node) => node instanceof Element || node.data.trim() !== "";

function patch(node, wanted) {
  if (!(node instanceof Element)) {
    if (node.data !== wanted.data) node.data = wanted.data;
    return;
  }
  if (node.hasAttribute("data-drawn")) {
    node.ariaLabel = wanted.ariaLabel;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || node.getAttribute(name) === value) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  if (node instanceof HTMLInputElement) node.checked = wanted.checked;
  patchChildren(node, wanted);
}

function remove(node) {
  node.querySelectorAll?.("[data-drawn]").forEach((chart) => Plotly.purge(chart));
  node.remove();
}
