// Draws the copies of pages for workbench/pictures.js. This frame is sandboxed, so it has no origin,
// and Chromium gives it a process of its own: drawing holds up neither the grader nor the app.
const LONGEST_SIDE = 1_920;
const NOTE_HEIGHT = 22;
// Tried in turn, as quality and scale, until the picture is small enough.
const SETTINGS = [[0.8, 1], [0.6, 1], [0.35, 1], [0.15, 1], [0.3, 0.7], [0.2, 0.5], [0.1, 0.25]];

async function imageOf(svg) {
  const image = new Image();
  await new Promise((onload, onerror) => Object.assign(image, { onload, onerror, src: svgAddress(svg) }));
  return image;
}

function canvasOf(width, height) {
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  return [canvas, canvas.getContext("2d", { willReadFrequently: true })]; // Without the graphics card.
}

// Whether this browser snaps to a scroll position in an image.
let scrolls;
const canScroll = () =>
  (scrolls ??= imageOf(`<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><foreignObject width="9" height="9">
    <div xmlns="${XHTML}" style="height: 9px; overflow: hidden; scroll-snap-type: both mandatory"><div style="height: 90px"/>
    <div style="height: 9px; background: red; scroll-snap-align: start"/></div></foreignObject></svg>`).then((image) => {
    const [, context] = canvasOf(9, 9);
    context.drawImage(image, 0, 0);
    return context.getImageData(4, 4, 1, 1).data[0] > 0;
  }));

async function draw(copy, mostBytes) {
  const missing = new Set();
  const image = await imageOf(await svgOf(copy, missing));
  const fit = Math.min(1, LONGEST_SIDE / Math.max(image.width, image.height));
  const [width, height] = [Math.round(image.width * fit), Math.round(image.height * fit)];
  const [whole, context] = canvasOf(width, height + (missing.size ? NOTE_HEIGHT : 0));
  // WebKit loads an image's own fonts and images only once it is drawn, and does not say when it has.
  if (navigator.vendor.startsWith("Apple")) {
    context.drawImage(image, 0, 0);
    await new Promise((resolve) => setTimeout(resolve, 500));
  }
  context.fillStyle = "white";
  context.fillRect(0, 0, width, whole.height);
  context.drawImage(image, 0, 0, width, height);
  Object.assign(context, { fillStyle: "black", font: "13px sans-serif" });
  if (missing.size) context.fillText(`Not pictured: ${[...missing].join(", ")}. The page may have looked different.`, 6, height + 16, width - 12);

  const type = canvasOf(1, 1)[0].toDataURL("image/webp").startsWith("data:image/webp") ? "image/webp" : "image/jpeg";
  for (const [quality, scale] of SETTINGS) {
    const [canvas, scaled] = canvasOf(Math.ceil(width * scale), Math.ceil(whole.height * scale));
    scaled.imageSmoothingQuality = "high";
    scaled.drawImage(whole, 0, 0, canvas.width, canvas.height);
    const blob = await new Promise((resolve) => canvas.toBlob(resolve, type, quality));
    if (blob.size <= mostBytes) return blob;
  }
  return null;
}

addEventListener("message", ({ source, ports: [workbench] }) => {
  if (source !== parent) return;
  workbench.onmessage = ({ data: { copy, reply, mostBytes, hidden } }) => {
    passwords = hidden;
    copy.onmessage = async ({ data }) => {
      copy.close();
      reply.postMessage(await draw(data, mostBytes).catch(() => null));
    };
  };
  workbench.postMessage("ready");
});
