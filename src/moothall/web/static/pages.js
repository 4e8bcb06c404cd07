// The pages work without this script. It keeps live pages fresh, sends forms without losing what is in them, and
// takes dropped files. The only markup that it inserts is the server's own.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const parsed = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");
const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));

// Live pages. A part is replaced only when the server's version of it has changed, and never under someone's typing.

async function keepFresh(main) {
  const shown = new Map(all("[data-part]").map((part) => [part.id, part.innerHTML]));
  for (let every = main.dataset.live; ; ) {
    await pause(document.hidden ? 3000 : every);
    const response = await fetch(location.href).catch(() => null);
    const fresh = response && response.status < 429 && (await parsed(response).catch(() => null));
    document.getElementById("offline").hidden = Boolean(fresh);
    if (!fresh) continue;
    every = fresh.querySelector("main").dataset.live;
    if (!every) return location.reload();
    for (const part of all("[data-part]", fresh)) {
      const old = document.getElementById(part.id);
      if (!old || shown.get(part.id) === part.innerHTML || isEdited(old)) continue;
      shown.set(part.id, part.innerHTML);
      replace(old, part);
    }
  }
}

const isEdited = (part) => all("input, textarea", part).some((field) => field.value !== field.defaultValue);

// What was open stays open, and the keyboard keeps its place.
function replace(old, fresh) {
  const stops = "a, button, summary, input, select, [tabindex]";
  const name = (element) => element.id || element.getAttribute("href") || element.ariaLabel || element.textContent;
  const focused = old.contains(document.activeElement) && name(document.activeElement);
  const open = all("details[open] > summary", old).map(name);
  old.replaceChildren(...fresh.childNodes);
  for (const summary of all("summary", old)) summary.parentNode.open ||= open.includes(name(summary));
  if (focused) all(stops, old).find((stop) => name(stop) === focused)?.focus({ preventScroll: true });
  showTimes();
}

function showTimes() {
  for (const time of all("time")) {
    const at = new Date(time.dateTime);
    const language = time.closest("[lang]").lang.startsWith("zh") ? "zh" : "en";
    const seconds = (at - Date.now()) / 1000;
    const units = [["day", 86400], ["hour", 3600], ["minute", 60], ["second", 1]];
    const [unit, size] = units.find(([, size]) => Math.abs(seconds) >= 2 * size) ?? units.at(-1);
    if (!time.title) time.textContent = time.title = at.toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    if ("relative" in time.dataset) {
      time.textContent = new Intl.RelativeTimeFormat(language).format(Math.round(seconds / size), unit);
    }
  }
}

// Forms. A refusal is shown in the form, which stays as it was.

function complain(form, text) {
  Object.assign(form.querySelector("[data-problem]"), { textContent: text, hidden: !text });
}

// Gives the page that came back, or null if there is another to go to. Throws what went wrong, in words.
async function send(form, action) {
  const body = new FormData(form);
  const bytes = body.getAll("files").reduce((sum, file) => sum + file.size, 0);
  const most = Number(form.dataset.mostBytes);
  if (bytes > most) throw new Error(`The files come to more than ${most / 1e6} MB. Take some out.`);
  const response = await fetch(action, { method: "POST", body }).catch(() => {
    throw new Error("It could not be sent. Check that the server is running, and that each file is there and is no folder.");
  });
  if (response.redirected) {
    location.assign(response.url);
    return null;
  }
  const page = await parsed(response);
  if (response.ok) return page;
  const said = all("[data-problem]", page).find((box) => box.textContent);
  throw new Error(said?.textContent ?? `The server answered ${response.status}.`);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  // One that has no place for a refusal is left to the browser.
  if (form.method !== "post" || !form.querySelector("[data-problem]")) return;
  event.preventDefault();
  if (event.submitter?.dataset.into) return estimate(form);
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  complain(form, "");
  try {
    await send(form, form.action);
  } catch (error) {
    complain(form, error.message);
    form.ariaBusy = null;
  }
});
// The Back button can bring a page back just as it was left.
addEventListener("pageshow", () => all("form").forEach((form) => (form.ariaBusy = null)));

// The form for a question.

let estimating = Promise.resolve();
let latest = 0;

// One at a time, since each sends the files again, and only of the form as it last was.
function estimate(form) {
  const button = form.querySelector("[data-into]");
  const box = document.getElementById(button.dataset.into);
  const mine = ++latest;
  box.ariaBusy = "true";
  estimating = estimating.then(async () => {
    if (mine !== latest) return;
    const answer = await send(form, button.formAction).catch((error) => error);
    if (mine !== latest) return;
    const failed = answer instanceof Error;
    replace(box, failed ? new DocumentFragment() : answer.getElementById(box.id));
    complain(form, failed ? answer.message : "");
    box.ariaBusy = null;
  });
}

function takeQuestions(form) {
  const input = form.elements.files;
  let files = [...input.files];
  let timer;

  function changed() {
    clearTimeout(timer);
    document.getElementById("estimate").ariaBusy = form.elements.question.value.trim() ? "true" : null;
    if (form.elements.question.value.trim()) timer = setTimeout(estimate, 700, form);
  }

  function keep(kept) {
    const transfer = new DataTransfer();
    (files = kept).forEach((file) => transfer.items.add(file));
    input.files = transfer.files;
    document.getElementById("files").replaceChildren(...files.map(entry));
    changed();
  }

  function entry(file) {
    const item = Object.assign(document.createElement("li"), { className: "spread" });
    const remove = Object.assign(document.createElement("button"), { type: "button", className: "quiet" });
    Object.assign(remove, { textContent: "Remove", ariaLabel: `Remove ${file.name}` });
    remove.addEventListener("click", () => {
      keep(files.filter((other) => other !== file));
      input.focus();
    });
    item.append(`${file.name} (${Math.ceil(file.size / 1000).toLocaleString()} kB)`, remove);
    return item;
  }

  const isSame = (one, other) => ["name", "size", "lastModified"].every((key) => one[key] === other[key]);
  const add = (added) => keep([...files.filter((old) => !added.some((file) => isSame(file, old))), ...added]);
  input.addEventListener("change", () => add([...input.files]));
  form.addEventListener("input", changed);
  form.addEventListener("submit", () => clearTimeout(timer));
  // On the whole page, since a browser would leave it to show a file that missed the form.
  for (const kind of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("dropping", kind === "dragover");
      if (kind === "drop") add([...event.dataTransfer.files]);
    });
  }
  addEventListener("pageshow", () => keep([...input.files]));
}

showTimes();
setInterval(showTimes, 1000);
all("main[data-live]").forEach(keepFresh);
all("form.ask").forEach(takeQuestions);
