export function toast(text, level = "error") {
  const toasts = document.getElementById("toasts");
  for (const old of toasts.children) if (old.textContent === text) old.remove();
  const notice = document.createElement("p");
  notice.className = `notice ${level}`;
  notice.textContent = text;
  notice.addEventListener("click", () => notice.remove());
  toasts.append(notice);
  setTimeout(() => notice.remove(), level === "error" ? 10_000 : 5_000);
}
