// The pixels of images, canvases and videos, taken from the page without asking for them again.
// Each function resolves to a Blob, and rejects if the pixels cannot be had.
const LONGEST_SIDE = 2_000;

// No larger than it is shown, unless its own size decides how it is shown.
function canvasWith(element, width, height) {
  const shown = element.getBoundingClientRect();
  const keepsSize = /none|scale-down/.test(getComputedStyle(element).objectFit);
  const wanted = keepsSize ? 1 : Math.max(shown.width / width, shown.height / height);
  const scale = Math.min(wanted, LONGEST_SIDE / Math.max(width, height));
  const canvas = new OffscreenCanvas(Math.ceil(width * scale) || 1, Math.ceil(height * scale) || 1);
  return () => {
    const context = canvas.getContext("2d");
    context.imageSmoothingQuality = "high";
    context.drawImage(element, 0, 0, canvas.width, canvas.height);
    return canvas;
  };
}

// WebP, since Chromium writes a PNG only when it is idle.
const blobOfCanvas = (canvas) => canvas.convertToBlob({ type: "image/webp", quality: 1 });

async function pixelsOfImage(image) {
  const { currentSrc } = image;
  const draw = canvasWith(image, image.naturalWidth || image.width, image.naturalHeight || image.height);
  await new Promise((resolve) => setTimeout(resolve)); // Decoding is slow, so it comes after the copy.
  if (image.currentSrc !== currentSrc) throw new Error("The image has changed.");
  return blobOfCanvas(draw());
}

const pixelsOfVideo = async (video) => blobOfCanvas(canvasWith(video, video.videoWidth, video.videoHeight)());

async function pixelsOfCanvas(canvas) {
  const draw = canvasWith(canvas, canvas.width, canvas.height);
  if (!/gl|gpu/.test(sources.contexts.get(canvas))) return blobOfCanvas(draw());
  // WebGL forgets a frame once it is shown, so only one that is being drawn can be read.
  await new Promise((resolve) => (requestAnimationFrame(resolve), setTimeout(resolve, 200)));
  const copy = draw();
  const pixels = new Uint32Array(copy.getContext("2d").getImageData(0, 0, copy.width, copy.height).data.buffer);
  if (pixels.every((pixel) => pixel === pixels[0]) && !(pixels[0] & 0xffffff)) throw new Error("The frame is gone.");
  return blobOfCanvas(copy);
}
