// Keeps the trigger form's fields, and the values that can be inserted, fit for its event and tool.

const form = document.querySelector("[data-trigger-form]");
const typed = new Map(); // By field, so that looking at another tool loses nothing.
let latest = 0;

async function refresh() {
  const mine = ++latest;
  const query = new URLSearchParams({ on: form.elements.on.value, tool: form.elements.tool.value });
  const response = await fetch(`${form.dataset.triggerForm}?${query}`).catch(() => null);
  const page = new DOMParser().parseFromString((await response?.text()) ?? "", "text/html");
  if (mine !== latest || !page.getElementById("given")) return;
  const given = document.getElementById("given");
  given.querySelectorAll("input").forEach((field) => typed.set(field.name, field.value));
  if (given.dataset.tool !== query.get("tool")) {
    const fresh = page.getElementById("given");
    fresh.querySelectorAll("input").forEach((field) => (field.value = typed.get(field.name) ?? ""));
    given.replaceWith(fresh);
  }
  for (const list of page.querySelectorAll("datalist")) document.getElementById(list.id).replaceWith(list);
}

let refreshed = Promise.resolve();
for (const name of ["on", "tool"]) {
  form.elements[name].addEventListener("change", () => (refreshed = refresh()));
}
form.addEventListener("inserting", (event) => event.detail.push(refreshed));
