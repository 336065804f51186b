const unfold = document.getElementById("unfold");

unfold?.addEventListener("click", () => {
  const open = unfold.ariaPressed !== "true";
  unfold.ariaPressed = String(open);
  for (const event of document.querySelectorAll(".events details")) event.open = open;
});

function openTarget() {
  const target = document.querySelector(".events li:target details");
  if (target) target.open = true;
}

addEventListener("hashchange", openTarget);
openTarget();
