// The dialog that puts a value from a list into a field, so that nobody has to type braces.

const SAID_IN_WORDS = ["date", "time", "datetime"];

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// As a placeholder. In a field of JSON, it must be inside a text.
function placeholder(option, use, field) {
  const inWords = use === "line" && SAID_IN_WORDS.includes(option.dataset.type);
  const text = inWords ? `{spoken(${option.value})}` : `{${option.value}}`;
  if (!/^\s*(\{\s*["}]|\[)/.test(field.value) || field.tagName !== "TEXTAREA") return text;
  const quotes = field.value.slice(0, field.selectionStart).replace(/\\./g, "").split('"').length - 1;
  return quotes % 2 ? JSON.stringify(text).slice(1, -1) : JSON.stringify(text);
}

function condition(option, test, other) {
  const isNumber = /^-?(0|[1-9]\d*)(\.\d+)?$/.test(other) && !test.includes(" in ");
  const counts = ["integer", "number"].includes(option.dataset.type) || /[<>]/.test(test);
  const quoted = `'${other.replace(/['\\]/g, "\\$&")}'`;
  return test.replace(/[@#]/g, (mark) => (mark === "@" ? option.value : isNumber && counts ? other : quoted));
}

// A further condition must hold as well as those that are there.
function joined(field, text) {
  const before = field.value.trim();
  field.select();
  return before ? `${/\bor\b/.test(before) ? `(${before})` : before} and ${text}` : text;
}

function drawChoices(dialog, options, choose) {
  const wanted = dialog.querySelector("[type=search]").value.toLowerCase();
  const shown = options.filter((option) => option.label.toLowerCase().includes(wanted));
  const groups = [...new Set(shown.map((option) => option.dataset.group))].flatMap((group) => [
    element("h3", { className: "hint" }, group),
    ...shown
      .filter((option) => option.dataset.group === group)
      .map((option) => {
        const example = element("span", { className: "muted", ariaHidden: "true" }, option.dataset.example);
        return element("button", { type: "button", onclick: () => choose(option) }, option.label, example);
      }),
  ]);
  dialog.querySelector(".value-choices").replaceChildren(...(shown.length ? groups : ["No value matches."]));
}

function askForTest(dialog, option, done) {
  const [test, other] = dialog.querySelectorAll("#inserting-test, #inserting-other");
  const finish = () => done(condition(option, test.value, other.value.trim()));
  dialog.querySelector("[data-choosing]").hidden = true;
  dialog.querySelector("[data-testing]").hidden = false;
  test.labels[0].textContent = `Only if ${option.label}`;
  test.onchange = () => (other.parentElement.hidden = !test.value.includes("#"));
  other.onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), finish());
  dialog.querySelector("[data-done]").onclick = finish;
  test.focus();
}

async function open(button) {
  const field = button.previousElementSibling;
  const { use } = button.dataset;
  // A page may first bring its lists up to date.
  const waits = [];
  button.dispatchEvent(new CustomEvent("inserting", { bubbles: true, detail: waits }));
  await Promise.all(waits);
  if (document.querySelector("dialog.inserting")) return;

  const all = document.getElementById(button.dataset.values)?.options ?? [];
  const options = [...all].filter(({ dataset }) => !dataset.only || dataset.only === use);
  const dialog = document.getElementById("inserting").content.firstElementChild.cloneNode(true);
  const put = (text) => {
    dialog.close();
    dialog.remove();
    field.setRangeText(text, field.selectionStart, field.selectionEnd, "end");
    field.focus();
    field.dispatchEvent(new Event("input", { bubbles: true }));
  };
  const choose = (option) =>
    use === "condition"
      ? askForTest(dialog, option, (text) => put(joined(field, text)))
      : put(placeholder(option, use, field));

  const search = dialog.querySelector("[type=search]");
  search.oninput = () => drawChoices(dialog, options, choose);
  search.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    dialog.querySelector(".value-choices button")?.click();
  };
  dialog.querySelector("h2").textContent = use === "condition" ? "What does it depend on?" : `Insert into “${button.title}”`;
  dialog.querySelector("[data-close]").onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  if (!("visited" in field.dataset)) field.setSelectionRange(field.value.length, field.value.length);
  drawChoices(dialog, options, choose);
  document.body.append(dialog);
  dialog.showModal();
}

// A field that has not had the focus has its caret at the start, where nobody wants a value.
document.addEventListener("focusin", ({ target }) => {
  if (target.parentElement?.matches(".insertable")) target.dataset.visited = "";
});
document.addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-values]");
  if (button) open(button);
});
