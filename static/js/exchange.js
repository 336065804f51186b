// The import page: a chosen folder is sent as one archive, with progress.
import { tar } from "./exchange-tar.js";
import { toast } from "./toast.js";

// The server leaves these out too. Here it only saves uploading them.
const UNWANTED = /(^|\/)(\.git|node_modules)\//;

const form = document.getElementById("import");
const folder = document.getElementById("folder");
const progress = document.getElementById("import-progress");
const state = document.getElementById("import-state");

folder.addEventListener("change", () => {
  const files = [...folder.files].filter((file) => !UNWANTED.test(file.webkitRelativePath));
  const chosen = new DataTransfer();
  if (files.length) chosen.items.add(tar(files, files[0].webkitRelativePath.split("/")[0]));
  form.elements.path.files = chosen.files;
});

form.elements.path.addEventListener("change", () => {
  folder.value = "";
});

form.addEventListener("htmx:beforeSend", ({ detail: { xhr } }) => {
  progress.hidden = false;
  state.textContent = "Uploading…";
  xhr.upload.addEventListener("progress", ({ loaded, total }) => {
    progress.value = loaded / total;
  });
  xhr.upload.addEventListener("load", () => {
    progress.removeAttribute("value");
    state.textContent = "Reading the files…";
  });
});

form.addEventListener("htmx:afterRequest", () => {
  progress.hidden = true;
  state.textContent = "";
});

form.addEventListener("htmx:sendError", () => {
  toast("The upload failed. If a file has changed since you chose it, choose it again.");
});
