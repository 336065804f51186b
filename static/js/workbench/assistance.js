// What findings.js adds to the workbench. It is loaded only where findings are on show, and stays
// loaded when the next run has none, so each page says whether it applies.
let offered = null;
export let probe = null;

export const offer = (assistance) => (offered = assistance);
export const start = () => (probe = document.getElementById("probe") && offered);
