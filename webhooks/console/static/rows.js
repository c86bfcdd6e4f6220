// Adds, moves and removes the rows of a form without asking the server.

let nextId = Date.now();

const isRow = (element) => element?.matches("[data-row]");

function add(button, group) {
  const templates = [...group.querySelectorAll(":scope > template")];
  const template = templates.find((each) => each.dataset.add === button.value);
  const html = template.innerHTML.replaceAll(template.dataset.id, nextId++);
  templates[0].insertAdjacentHTML("beforebegin", html);
  templates[0].previousElementSibling.querySelector("input[type=text], select")?.focus();
}

// The neighbour is what moves, so that the button keeps the focus.
function move(button, row) {
  const { previousElementSibling: before, nextElementSibling: after } = row;
  if (button.name === "up" && isRow(before)) row.after(before);
  if (button.name === "down" && isRow(after)) row.before(after);
  button.scrollIntoView({ block: "nearest" });
}

function remove(row, group) {
  row.remove();
  [...group.querySelectorAll("button[name=add]")].at(-1).focus();
}

function press(event) {
  const button = event.target.closest("button:is([name=add], [name=up], [name=down], [name=remove])");
  const group = button?.closest("[data-rows]");
  if (!group) return;
  event.preventDefault();
  event.stopPropagation();
  const { form } = button;
  if (button.name === "add") add(button, group);
  else if (button.name === "remove") remove(button.closest("[data-row]"), group);
  else move(button, button.closest("[data-row]"));
  form.dispatchEvent(new Event("input", { bubbles: true }));
}

document.addEventListener("click", press, { capture: true });
