// Keeps the editor's requests, replies and lists of values current, and sends its tests.
// The server draws the whole page again, and the parts marked `data-live` are taken from that.

const { post } = await import(`./forms.js${new URL(import.meta.url).search}`);

const QUIET_MS = 350;
const KEPT_BY_THE_PAGE = ["csrf_token", "once", "version"];

const form = document.querySelector("[data-editor]");
let timer;
let changes = 0; // Counts up, so that an answer to an older state of the form can be told.
let drawn = 0;
let testing = false;

const controlsOf = (root) => [...root.querySelectorAll("input[name], textarea[name], select[name]")];

// A part with a key holds controls, and is drawn again only when its key changes.
function takeLiveParts(page) {
  const focused = document.activeElement;
  for (const part of form.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    const key = fresh?.dataset.live;
    const isSame = key ? key === part.dataset.live : part.innerHTML === fresh?.innerHTML;
    if (fresh && !isSame) part.replaceWith(fresh.cloneNode(true));
  }
  if (!focused.isConnected) document.getElementById(focused.id)?.focus();
}

// The server may rewrite a field, after a tick or a new name. What was typed since then stays.
function takeValues(page, sent) {
  const fresh = new Map(controlsOf(page).map((control) => [control.name, control]));
  for (const control of controlsOf(form)) {
    const { name, type } = control;
    const theirs = fresh.get(name);
    if (!theirs || KEPT_BY_THE_PAGE.includes(name) || ["radio", "password"].includes(type)) continue;
    if (type === "checkbox") {
      if (control.checked === sent.has(name)) control.checked = theirs.checked;
    } else if (sent.getAll(name).length === 1) {
      const typed = sent.get(name).replaceAll("\r\n", "\n");
      const isRow = type === "hidden" && control.parentElement.matches("[data-row]") && /^\d+$/.test(typed);
      if (!isRow && control.value === typed && theirs.value !== typed) control.value = theirs.value;
    }
  }
  for (const input of form.querySelectorAll(".test-values input")) {
    input.placeholder = fresh.get(input.name)?.placeholder ?? "";
  }
}

function draw(html, sent) {
  const page = new DOMParser().parseFromString(html, "text/html");
  takeValues(page, sent);
  takeLiveParts(page);
}

function fieldsWith(name, value) {
  const fields = new FormData(form);
  fields.delete("once");
  fields.set(name, value);
  fields.set("typing", document.activeElement.name ?? "");
  return fields;
}

async function refresh() {
  clearTimeout(timer);
  const asked = changes;
  if (asked === drawn || testing) return;
  const sent = fieldsWith("refresh", "");
  const options = { method: "POST", body: new URLSearchParams(sent), headers: { "X-Requested-With": "fetch" } };
  const html = await fetch(form.action, options).then((reply) => reply.ok && reply.text()).catch(() => null);
  if (asked !== changes || asked === drawn || testing) return;
  form.classList.toggle("outdated", !html);
  if (!html) return;
  drawn = asked;
  draw(html, sent);
}

function changed() {
  changes++;
  form.classList.add("outdated");
  clearTimeout(timer);
  timer = setTimeout(refresh, QUIET_MS);
}

async function sendTest(button) {
  if (testing) return;
  testing = true;
  const sent = fieldsWith("test", button.value);
  await post(button, form.action, sent, async (reply) => draw(await reply.text(), sent));
  testing = false;
  changed();
}

form.addEventListener("input", changed);
form.addEventListener("change", changed);
form.addEventListener("inserting", (event) => event.detail.push(refresh()));
form.addEventListener("click", (event) => {
  const button = event.target.closest("button[name=test]");
  if (!button) return;
  event.preventDefault();
  if (event.detail < 2) sendTest(button); // The second half of a double click is no new test.
});
