// Small pieces that both pages use.

export const main = document.querySelector("main");

const problem = document.querySelector("#problem");
let problemTimer;

export function clone(template) {
  return document.querySelector(`template#${template}`).content.cloneNode(true);
}

// Wraps an action so that its failure is shown to the person.
export function reporting(action) {
  return async (...args) => {
    try {
      await action(...args);
    } catch (error) {
      problem.textContent = error.message;
      problem.hidden = false;
      clearTimeout(problemTimer);
      problemTimer = setTimeout(() => (problem.hidden = true), 6000);
    }
  };
}

// The field is cleared at once, so that the next entry can be typed, and refilled on failure.
export function onSubmit(form, action) {
  const input = form.querySelector("input");
  form.addEventListener("submit", reporting(async (event) => {
    event.preventDefault();
    const text = input.value.trim();
    if (!text) return;
    input.value = "";
    try {
      await action(text);
    } catch (error) {
      input.value ||= text;
      throw error;
    }
  }));
}

export function showAuthor(element, name) {
  const letters = [...name];
  const hue = letters.reduce((sum, letter) => (sum * 17 + letter.codePointAt(0)) % 360, 0);
  const avatar = element.querySelector(".avatar");
  avatar.textContent = letters[0].toUpperCase();
  avatar.style.setProperty("--hue", hue);
  element.querySelector(".author").textContent = name;
}
