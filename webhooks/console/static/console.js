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
  let nextRow = Date.now();

  form.addEventListener("click", (event) => {
    const button = event.target.closest("button[name=add], button[name=remove]");
    if (!button) return;
    event.preventDefault();
    unsaved = true;
    const rows = button.closest(".rows");
    if (button.name === "remove") {
      button.closest(".row").remove();
      rows.querySelector("button[name=add]").focus();
      return;
    }
    const template = rows.querySelector("template");
    const html = template.innerHTML.replaceAll("NEW", nextRow++);
    template.insertAdjacentHTML("beforebegin", html);
    template.previousElementSibling.querySelector("input[type=text]").focus();
  });
  form.addEventListener("input", () => (unsaved = true));
  form.addEventListener("submit", () => (unsaved = false));
  form.addEventListener("stayed", () => (unsaved = true));
  addEventListener("beforeunload", (event) => unsaved && event.preventDefault());
  form.querySelector("[aria-invalid]")?.focus();
}

async function* serverEvents(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let pending = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const frames = (pending + chunk.value).split("\n\n");
    pending = frames.pop();
    for (const frame of frames) yield JSON.parse(frame.slice(frame.indexOf("\ndata:") + 6));
  }
}

function enableTrying(form) {
  const timeline = document.querySelector("[data-timeline]");
  const progress = document.querySelector("[data-progress]");
  const aloud = form.querySelector("[data-aloud]");
  aloud.parentElement.hidden = !window.speechSynthesis;
  let playing = false;

  async function play() {
    const response = await fetch(form.action, {
      method: "POST",
      body: new URLSearchParams(new FormData(form)),
      headers: { Accept: "text/event-stream" },
    });
    if (!response.ok) {
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      return page.querySelector("main p")?.textContent ?? response.statusText;
    }
    for await (const moment of serverEvents(response)) {
      timeline.insertAdjacentHTML("beforeend", moment.html); // Drawn, and escaped, by the server.
      if (moment.say && aloud.checked) {
        speechSynthesis.speak(new SpeechSynthesisUtterance(moment.say));
      }
    }
    return "Finished";
  }

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (playing) return;
    playing = true;
    window.speechSynthesis?.cancel();
    timeline.replaceChildren();
    progress.textContent = "Playing…";
    progress.scrollIntoView({ block: "nearest" });
    progress.textContent = await play().catch(
      () => "The connection was lost. Look at Runs before you try a real action again.",
    );
    playing = false;
  });
}

// Reloads once the run has ended, and not before, so that a reader keeps their place.
async function awaitEnd() {
  const response = await fetch(location.href).catch(() => null);
  const page = response?.ok && new DOMParser().parseFromString(await response.text(), "text/html");
  if (page && !page.querySelector("[data-unfinished]")) location.reload();
  else setTimeout(awaitEnd, UNFINISHED_RELOAD_MS);
}

document.querySelectorAll("[data-copy]").forEach(enableCopying);
document.querySelectorAll("[data-tool-form]").forEach(enableToolForm);
document.querySelectorAll("[data-try]").forEach(enableTrying);
if (document.querySelector("[data-unfinished]")) setTimeout(awaitEnd, UNFINISHED_RELOAD_MS / 2);
