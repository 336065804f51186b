// Lays a frame out at a width of its own, and scales it to the box that it is in.
//
//   <div class="scaled"><iframe></iframe></div>      The page gives this box its size.
//   const scaled = scaleFrame(iframe, (scale) => {}); // Fits DESKTOP_WIDTH into the box.
//   scaled.set({ width: PHONE_WIDTH });
//   scaled.set({ zoom: 0.75 });                       // The box scrolls sideways if it must.
//   scaled.disconnect();
export const DESKTOP_WIDTH = 1100;
export const PHONE_WIDTH = 390;

export function scaleFrame(frame, onScale = () => {}) {
  const box = frame.parentElement;
  let wanted = {};

  function draw() {
    if (!box.clientWidth) return; // It is hidden, and keeps its layout for when it is shown again.
    const { width = DESKTOP_WIDTH, zoom } = wanted;
    const scale = zoom || Math.min(1, box.clientWidth / width);
    box.classList.toggle("magnified", Math.round(width * scale) > box.clientWidth);
    // Not CSS `zoom`, which the app would notice in its `devicePixelRatio`.
    frame.style.transform = scale === 1 ? "" : `scale(${scale})`;
    frame.style.width = `${Math.max(width, Math.round(box.clientWidth / scale))}px`;
    frame.style.height = `${Math.round(box.clientHeight / scale)}px`;
    onScale(scale);
  }

  const sizes = new ResizeObserver(draw);
  sizes.observe(box, { box: "border-box" });
  return {
    set(options) {
      wanted = options;
      draw();
    },
    disconnect: () => sizes.disconnect(),
  };
}
