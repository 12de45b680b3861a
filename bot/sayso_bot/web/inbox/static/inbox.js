// Every page works without this. It sends forms in place, keeps pages live, and shows local times.

import { ITEM, hold, isEdited, merge, paragraph, steadily } from "./merge.js";

const { base, now, resume } = document.body.dataset;
const content = document.getElementById("content");
const POLL_MS = 1000;
const PATIENCE_MS = 20_000;
const DOUBLE_PRESS_MS = 1000;
const KEEP_FINISHED_MS = 600_000;
const CARDS_AT_ONCE = 100;

// Times

const skew = now * 1000 - Date.now();
const LOCAL = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

function timeLeft(until) {
  const left = Math.max(0, Math.round((until - Date.now() - skew) / 1000));
  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  const hours = left >= 3600 ? `${Math.floor(left / 3600)}:` : "";
  return `${hours}${two((left / 60) % 60)}:${two(left % 60)}`;
}

function showTimes(page, selector = "time") {
  for (const time of page.querySelectorAll(selector)) {
    const at = new Date(time.dateTime);
    if (time.dataset.as === "left") time.textContent = timeLeft(at);
    if (time.dataset.as === "moment") time.textContent = LOCAL.format(at);
    if (time.dataset.as === "ago") time.title = LOCAL.format(at);
  }
}

// Staying live

async function call(url, options) {
  const response = await fetch(url, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
  if (response.status === 401) location.replace(`${base}/`);
  return response;
}

async function read(url) {
  const response = await call(url);
  if (!response.ok) throw new Error(`${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  showTimes(page);
  return { page, mark: response.headers.get("ETag") };
}

async function readContent() {
  const { page } = await read(content.dataset.source);
  const cards = [...document.querySelectorAll("#cards > *")];
  const unlisted = cards.filter(({ id }) => !page.getElementById(id)).map(({ id }) => id.slice(1));
  while (unlisted.length) {
    const more = await read(`${base}/cards?ids=${unlisted.splice(0, CARDS_AT_ONCE)}`);
    page.getElementById("cards").append(...more.page.body.children);
  }
  return page;
}

let shownMark;
let updates = Promise.resolve();

async function updateNow() {
  const offline = document.getElementById("offline");
  try {
    const { page: banner, mark } = await read(`${base}/changes`);
    if (mark === shownMark && offline.hidden) return;
    const page = content.dataset.source && (await readContent());
    steadily(() => {
      offline.hidden = true;
      merge(document.getElementById("frozen"), banner.getElementById("frozen"));
      if (page) merge(content, page.getElementById("content"));
    });
    if (page) document.title = page.title;
    shownMark = mark;
    clearFinished(KEEP_FINISHED_MS);
  } catch {
    steadily(() => (offline.hidden = false));
  }
}

// One at a time, so that an older answer never replaces a newer one.
function update() {
  return (updates = updates.then(updateNow));
}

const finishedAt = new WeakMap();

function clearFinished(age) {
  const old = [...document.querySelectorAll("[data-list] > [data-finished]")].filter((item) => {
    if (!finishedAt.has(item)) finishedAt.set(item, Date.now());
    return Date.now() - finishedAt.get(item) >= age;
  });
  if (old.length) steadily(() => old.forEach((item) => item.remove()));
}

// Presses

// A batch takes each card's note along, and tells the gate which cards hold an edit.
function addTypedText(fields) {
  for (const [id] of fields.getAll("item").map((item) => item.split(" "))) {
    const card = document.getElementById(`r${id}`);
    fields.set(`note.${id}`, card.querySelector('[name="note"]').value.trim());
    if (isEdited(card)) fields.set(`edited.${id}`, "yes");
  }
}

async function send(form, fields) {
  try {
    const options = { method: "POST", body: fields, headers: { Accept: "text/plain" } };
    const response = await call(form.action, options);
    if (response.headers.get("Content-Type").startsWith("text/plain")) {
      return { ok: response.ok, isStale: response.status === 409, sentence: await response.text() };
    }
  } catch {
    // An answer that is lost, or is a proxy's, tells us nothing.
  }
  return { ok: false, sentence: "The gate did not answer, so this may not have counted." };
}

async function press(form, fields) {
  const item = form.closest(ITEM) ?? form;
  // A batch's bar lies over the cards, and uncovers their buttons when it goes.
  const affected = form.closest(ITEM) ?? content;
  affected.setAttribute("aria-busy", "true");
  const { ok, isStale, sentence } = await send(form, fields);
  if (ok) form.reset();
  if (isStale) form.dataset.rebase = "yes";
  shownMark = undefined;
  await update();
  delete form.dataset.rebase;
  affected.removeAttribute("aria-busy");
  hold(affected.querySelectorAll("button"), DOUBLE_PRESS_MS);

  // An item that has lost its form tells its own story, so only a screen reader needs this.
  const line = paragraph(ok ? (form.isConnected ? "" : "unseen") : "problem", sentence);
  document.getElementById("said").replaceChildren(...(ok ? [line] : []));
  steadily(() => {
    for (const old of document.querySelectorAll(".problem")) old.remove();
    if (ok) item.querySelector(".gone")?.replaceChildren(sentence);
    else item.append(line);
  });
  if (!ok) {
    line.setAttribute("role", "alert");
    line.scrollIntoView({ block: "nearest" });
  }
}

function onSubmit(event) {
  const form = event.target;
  if (!content.contains(form) || form.method !== "post") return;
  event.preventDefault();
  if (event.submitter?.hidden || form.closest("[aria-busy]")) return;
  const fields = new URLSearchParams(new FormData(form, event.submitter));
  const isForAll = (fields.get("scope") ?? "*") === "*";
  if (fields.has("question") && isForAll && !confirm(fields.get("question"))) return;
  fields.delete("question");
  addTypedText(fields);
  press(form, fields);
}

// The second half of a double press on the page before, such as on Sign in.
function isLeftOver(event) {
  const last = JSON.parse(sessionStorage.getItem("click"));
  if (!last || last.page === performance.timeOrigin || !event.detail) return false;
  const distance = Math.hypot(event.clientX - last.x, event.clientY - last.y);
  return Date.now() - last.at < DOUBLE_PRESS_MS && distance < 20;
}

function onClick(event) {
  const { target, clientX: x, clientY: y } = event;
  if (target.closest("[aria-disabled]") || (content && target.form && isLeftOver(event))) {
    event.preventDefault();
    return;
  }
  const click = { page: performance.timeOrigin, at: Date.now(), x, y };
  sessionStorage.setItem("click", JSON.stringify(click));
  if (target.name === "item" && document.querySelectorAll('[name="item"]:checked').length === 1) {
    hold(document.querySelectorAll("#batch button")); // the bar has just come up
  }
  if (target.id === "clear") clearFinished(0);
  if (target.id === "select-all") {
    for (const box of document.querySelectorAll('[name="item"]')) box.checked = true;
  }
}

document.addEventListener("click", onClick);

// Storage belongs to one origin, port included, so no page of an agent's can read the sign-in.
if (base) {
  localStorage.setItem("session", base);
  // History's days are cut on the server, in the reader's zone.
  document.cookie = `sayso_zone=${LOCAL.resolvedOptions().timeZone}; path=${base}/; SameSite=Strict`;
  document.addEventListener("submit", onSubmit);
  document.addEventListener("visibilitychange", update);
  showTimes(document);
  setInterval(() => showTimes(document, '[data-as="left"]'), 1000);
  const poll = () => update().then(() => setTimeout(poll, POLL_MS));
  poll();
} else if (resume !== undefined && localStorage.getItem("session")) {
  const [, kind, id] = location.search.match(/[?&](request|session)=([0-9a-f-]{32,36})(&|$)/) ?? [];
  const page = id ? `/${kind}s/${id}` : "/";
  location.replace(localStorage.getItem("session") + page);
}
