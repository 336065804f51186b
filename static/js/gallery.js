// Choosing two apps. The choice outlasts a change of filters, so the two need not share a page.
const report = document.getElementById("report");
const form = document.getElementById("pair");
let chosen = []; // The boxes' values and names. A third replaces the first.

function draw() {
  for (const box of report.querySelectorAll("#gallery input")) box.checked = chosen.some(({ value }) => value === box.value);
  const names = chosen.map(({ name }) => name);
  form.hidden = !chosen.length;
  form.querySelector("p").textContent = names[1] ? names.join(" and ") : `${names[0]}. Tick one more.`;
  form.querySelector("#open-pair").disabled = chosen.length < 2;
}

report.addEventListener("change", ({ target }) => {
  if (!target.matches("#gallery input")) return;
  chosen = chosen.filter(({ value }) => value !== target.value);
  if (target.checked) chosen = [...chosen.slice(-1), { value: target.value, name: target.dataset.name }];
  draw();
});
report.addEventListener("htmx:afterSwap", draw);
form.addEventListener("formdata", ({ formData }) => chosen.forEach(({ value }) => formData.append("run", value)));
form.addEventListener("reset", () => {
  chosen = [];
  draw();
});
addEventListener("pageshow", draw);
