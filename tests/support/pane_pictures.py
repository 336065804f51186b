"""Compares a picture of a pane with a screenshot. The browser decodes both."""

from base64 import b64encode
from pathlib import Path

PAGES = Path(__file__).parents[1] / "preview" / "pictured"

# By squares of 4 pixels, in which compression and the smoothing of letters even out. With
# `isCorner`, the second file shows only the top left of the first.
DIFFERING = """async (files, isCorner) => {
    const decoded = (file) =>
        createImageBitmap(new Blob([Uint8Array.from(atob(file), (byte) => byte.charCodeAt(0))]));
    const images = await Promise.all(files.map(decoded));
    const { width, height } = images[1];
    const fits = isCorner || (images[0].width === width && images[0].height === height);
    if (!fits) return width * height;
    const [one, other] = images.map((image) => {
        const context = new OffscreenCanvas(width, height).getContext("2d");
        context.drawImage(image, 0, 0);
        return context.getImageData(0, 0, width, height).data;
    });
    const across = Math.ceil(width / 4);
    const sums = new Float32Array(across * Math.ceil(height / 4) * 4);
    for (let at = 0; at < one.length; at++) {
        const [x, y] = [(at >> 2) % width, Math.floor((at >> 2) / width)];
        sums[((y >> 2) * across + (x >> 2)) * 4 + (at & 3)] += (one[at] - other[at]) / 16;
    }
    const differs = (at) => [0, 1, 2].some((channel) => Math.abs(sums[at + channel]) > 40);
    return sums.filter((_, at) => at % 4 === 0 && differs(at)).length;
}"""

# For panes that tests/preview/support.py's `Bench` has opened.
EXPECT_PICTURES = """async (name) => {
    window.pictures = await import("/static/js/workbench/pictures.js");
    pictures.expectPictures(window[name]);
    const greeted = new Promise((resolve) => window[name].hear("path", resolve));
    window[name].tell("hello");
    await greeted;
}"""
TAKE = """async (names, then) => {
    const frames = names.map((name) => document.querySelector(`[name=${name}]`));
    const panes = frames.map((frame, at) => ({link: window[frame.name], number: at + 1, frame}));
    const missing = [];
    const taking = pictures.takePictures((_, sentence) => missing.push(sentence), panes);
    then?.(...frames);
    const text = async (blob) =>
        btoa(Array.from(new Uint8Array(await blob.arrayBuffer()), (byte) =>
            String.fromCharCode(byte)).join(""));
    return [await Promise.all((await taking).map(({blob}) => text(blob))), missing];
}"""


def page_of(name):
    return (PAGES / f"{name}.html").read_text(encoding="utf-8")


def squares_differing(page, one, other):
    return page.evaluate(DIFFERING, [b64encode(image).decode() for image in (one, other)])
