// How the grader likes the workbench laid out, kept in the browser from run to run.
const unstored = new Map(); // Where storage is full or switched off, a choice lasts until a reload.

export function read(name) {
  try {
    return unstored.has(name) ? unstored.get(name) : JSON.parse(localStorage.getItem(`choice ${name}`));
  } catch {
    return null;
  }
}

export function keep(name, value) {
  try {
    localStorage.setItem(`choice ${name}`, JSON.stringify(value));
    unstored.delete(name);
  } catch {
    unstored.set(name, value);
  }
}
