const reference = document.getElementById("reference");
const dark = matchMedia("(prefers-color-scheme: dark)");
const followScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followScheme);
followScheme();

window.SwaggerUIBundle({
  domNode: reference,
  url: reference.dataset.url,
  deepLinking: false, // It would put a link inside each button, which screen readers cannot reach.
  validatorUrl: null, // It would send the description to another site.
});
