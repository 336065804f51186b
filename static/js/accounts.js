// A sign-in link is used up by a POST, which the programs that preview links never send.
const form = document.querySelector("form[data-post-at-once]");
if (form) {
  form.querySelector("button").disabled = true;
  form.submit();
}
