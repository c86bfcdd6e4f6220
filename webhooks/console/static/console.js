// What the console gains with JavaScript. Every page works without it.

const UNFINISHED_RELOAD_MS = 2000;

function enableCopying(button) {
  button.hidden = !navigator.clipboard;
  button.addEventListener("click", async () => {
    await navigator.clipboard.writeText(button.previousElementSibling.textContent);
    button.textContent = "Copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}

function enableToolForm(form) {
  let unsaved = "unsaved" in form.dataset;
  form.addEventListener("input", () => (unsaved = true));
  form.addEventListener("submit", () => (unsaved = false));
  form.addEventListener("stayed", () => (unsaved = true));
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  form.querySelector("[aria-invalid]")?.focus();
}

// Reloads once the run has ended, and not before, so that a reader keeps their place.
async function awaitEnd() {
  const response = await fetch(location.href).catch(() => null);
  const page = response?.ok && new DOMParser().parseFromString(await response.text(), "text/html");
  if (page && !page.querySelector("[data-unfinished]")) location.reload();
  else setTimeout(awaitEnd, UNFINISHED_RELOAD_MS);
}

// In a short window, the menu's last group opens below its edge.
function keepInView(group) {
  const reveal = () => group.open && (group.parentElement.scrollTop = group.offsetTop);
  group.addEventListener("toggle", reveal);
  reveal();
}

document.querySelectorAll(".rail nav > details").forEach(keepInView);
document.querySelectorAll("[data-copy]").forEach(enableCopying);
document.querySelectorAll("[data-tool-form]").forEach(enableToolForm);
if (document.querySelector("[data-unfinished]")) setTimeout(awaitEnd, UNFINISHED_RELOAD_MS / 2);
