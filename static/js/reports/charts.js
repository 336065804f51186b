// Draws each .chart from the figure beside it. It imports nothing, since report files embed it.
const CONFIG = { displayModeBar: false, responsive: true, showTips: false };
// Users' text lies under other keys, so a level that looks like a token is left alone.
const THEMED = /(color|family)$/;
const drawnFrom = new WeakMap();

export function drawCharts() {
  const tokens = getComputedStyle(document.documentElement);
  const themed = (key, value) => {
    if (key === "colorscale") return value.map(([at, colour]) => [at, themed("color", colour)]);
    if (key === "color" && Array.isArray(value)) return value.map((each) => themed(key, each));
    const token = THEMED.test(key) && /^var\((--[\w-]+)\)$/.exec(value);
    return token ? tokens.getPropertyValue(token[1]).trim() : value;
  };
  for (const chart of document.querySelectorAll(".chart")) {
    const source = chart.nextElementSibling.textContent;
    const version = tokens.getPropertyValue("--surface") + source;
    if (drawnFrom.get(chart) === version) continue;
    const { data, layout } = JSON.parse(source, themed);
    chart.style.height = `${layout.height}px`;
    Plotly.react(chart, data, layout, CONFIG);
    if (!drawnFrom.has(chart)) followLinks(chart);
    drawnFrom.set(chart, version);
  }
}

function followLinks(chart) {
  chart.on("plotly_click", ({ points: [{ customdata }] }) => customdata && location.assign(customdata));
  chart.on("plotly_hover", ({ points: [{ customdata }] }) => chart.classList.toggle("on-link", Boolean(customdata)));
  chart.on("plotly_unhover", () => chart.classList.remove("on-link"));
}

const TITLE_HEIGHT = 56;
const asText = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;");
const BYTE_ORDER_MARK = "\ufeff"; // Without it, Excel misreads all but ASCII.

async function download(button) {
  const format = button.dataset.download;
  const link = document.createElement("a");
  link.download = `${button.parentElement.dataset.name}.${format}`;
  if (format === "csv") {
    const text = BYTE_ORDER_MARK + JSON.parse(button.nextElementSibling.textContent);
    link.href = `data:text/csv;charset=utf-8,${encodeURIComponent(text)}`;
  } else {
    const card = button.closest("section");
    // The size is the element's, since a resize drops it from the layout.
    const { data, layout, clientWidth, clientHeight } = card.querySelector(".chart");
    // Away from its page, a chart must say what it is and what it is of.
    const title = {
      text: asText(card.querySelector("h2, h3").textContent),
      subtitle: { text: asText(button.parentElement.dataset.caption) },
      x: 8 / clientWidth,
      y: 1 - 24 / (clientHeight + TITLE_HEIGHT),
      yanchor: "bottom",
    };
    const margin = { ...layout.margin, t: layout.margin.t + TITLE_HEIGHT };
    const size = { width: Math.max(clientWidth, 1200), height: clientHeight + TITLE_HEIGHT };
    const scale = format === "png" ? 2 : 1;
    link.href = await Plotly.toImage({ data, layout: { ...layout, title, margin } }, { format, scale, ...size });
  }
  link.click();
}

document.addEventListener("click", ({ target }) => target.matches("[data-download]") && download(target));
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
drawCharts();
