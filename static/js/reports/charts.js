// Draws each .chart from the figure beside it. It imports nothing, since report files embed it.
const CONFIG = { displayModeBar: false, responsive: true, showTips: false };
// Users' text lies under other keys, so a level that looks like a token is left alone.
const THEMED = /(color|family)$/;
const PHONE = matchMedia("(max-width: 640px)");
const LETTERS_ON_A_PHONE = 52;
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
    const version = tokens.getPropertyValue("--surface") + PHONE.matches + source;
    if (drawnFrom.get(chart) === version) continue;
    const { data, layout } = JSON.parse(source, themed);
    const isOfRows = layout.yaxis2 || layout.yaxis?.anchor;
    const fillsItsRows = chart.id === "chart-ranking" || data.some(({ type }) => type === "heatmap");
    const isFolded = PHONE.matches && isOfRows && !fillsItsRows;
    if (isFolded) putLabelsAboveRows(layout);
    chart.classList.toggle("fits", Boolean(isFolded && layout.yaxis2));
    chart.style.height = `${layout.height}px`;
    Plotly.react(chart, data, layout, CONFIG);
    if (!drawnFrom.has(chart)) followLinks(chart);
    drawnFrom.set(chart, version);
  }
}

// Beside its row, a label would leave a phone no room for the data.
function putLabelsAboveRows(layout) {
  const { yaxis: rows, yaxis2: notes, margin } = layout;
  const labels = rows.ticktext.map((label, row) => {
    if (!notes) return label;
    const note = notes.ticktext[row];
    const gap = label.length + note.length > LETTERS_ON_A_PHONE ? "<br>" : "  ";
    return `${label}${gap}<span style="color:${notes.tickfont.color}">${note}</span>`;
  });
  const lines = Math.max(...labels.map((label) => label.split("<br>").length));
  const rowHeight = 28 + 15 * lines;
  const above = { showarrow: false, align: "left", xref: "paper", x: 0, xanchor: "left", yanchor: "bottom", yshift: 7 };
  const placed = labels.map((text, y) => ({ ...above, text, y, font: { size: 11 } }));
  layout.annotations = [...(layout.annotations ?? []), ...placed];
  layout.shapes = layout.shapes?.filter(({ type }) => type !== "path"); // Stripes would cut through them.
  layout.height = margin.t + margin.b + rowHeight * (labels.length + 0.25);
  layout.bargap = 1 - 14 / rowHeight;
  for (const axis of notes ? [rows, notes] : [rows]) {
    Object.assign(axis, { showticklabels: false, range: [labels.length - 0.6, -0.85] });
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
PHONE.addEventListener("change", drawCharts);
drawCharts();
