// Every page works without this. It adds countdowns, live arrivals and the way back in.
"use strict";

const { base, now, resume } = document.body.dataset;
const SETTLE_MS = 700;

// Storage belongs to one origin, port included, so no page of an agent's can read this.
if (base) {
  localStorage.setItem("session", base);
} else if (resume !== undefined && localStorage.getItem("session")) {
  const id = new URLSearchParams(location.search).get("request") ?? "";
  const page = /^[0-9a-f-]{36}$/.test(id) ? `/requests/${id}` : "/";
  location.replace(localStorage.getItem("session") + page);
}

const skew = now - Date.now() / 1000;

function countDown() {
  for (const time of document.querySelectorAll("[data-until]")) {
    const left = Math.max(0, Math.round(time.dataset.until - Date.now() / 1000 - skew));
    const two = (n) => String(Math.floor(n)).padStart(2, "0");
    const hours = left >= 3600 ? `${Math.floor(left / 3600)}:` : "";
    time.textContent = `${hours}${two((left / 60) % 60)}:${two(left % 60)}`;
  }
}
countDown();
setInterval(countDown, 1000);

document.addEventListener("click", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
  if (event.target.id === "select-all") {
    for (const box of document.querySelectorAll('[name="item"]:enabled')) box.checked = true;
  }
});

// An agent chooses when its cards come and go. So nothing moves under a finger: an ended card
// keeps its place, a new one goes last, and whatever is new takes no press for a moment.
function settle(cards) {
  for (const card of cards.filter((each) => !each.dataset.ended)) {
    card.inert = true;
    setTimeout(() => (card.inert = Boolean(card.dataset.ended)), SETTLE_MS);
  }
}

function retire(card, label) {
  card.dataset.ended = card.inert = true;
  card.querySelector(".left").textContent = label;
  for (const box of card.querySelectorAll('[name="item"]')) {
    box.checked = false;
    box.disabled = true;
  }
}

function merge(fresh, list) {
  const total = fresh.getElementById("total").textContent;
  document.getElementById("total").textContent = total;
  document.title = total === "0" ? fresh.title : `(${total}) ${fresh.title}`;
  const cards = [...fresh.querySelectorAll("#cards .card")];
  // With more pages, a card that is older than all of these may only have moved to the next.
  const oldest = fresh.querySelector("#older") && cards[0] ? cards[0].id : "";
  for (const card of list.querySelectorAll(".card:not([data-ended])")) {
    if (!fresh.getElementById(card.id) && card.id >= oldest) retire(card, "ended");
  }
  for (const card of cards) {
    const old = document.getElementById(card.id);
    if (!old) {
      list.append(card);
      settle([card]);
    } else if (old.dataset.version !== card.dataset.version) {
      const typed = old.querySelector('[name="note"]')?.value;
      if (typed) card.querySelector('[name="note"]').value = typed;
      old.replaceWith(card);
      settle([...list.children]);
    }
  }
  countDown();
}

function goLive(list) {
  const offline = document.getElementById("offline");
  const before = new URLSearchParams(location.search).get("before") ?? "";
  let loading = false;
  let stale = false;
  async function refresh() {
    stale = true;
    if (loading) return;
    loading = true;
    try {
      while (stale) {
        stale = false;
        const response = await fetch(`${base}/?${new URLSearchParams({ before })}`);
        merge(new DOMParser().parseFromString(await response.text(), "text/html"), list);
      }
      offline.hidden = true;
    } catch {
      offline.hidden = false;
    }
    loading = false;
  }
  const events = new EventSource(`${base}/events`);
  events.onmessage = refresh;
  events.onerror = () => {
    offline.hidden = false;
    events.close();
    setTimeout(() => goLive(list), 2000);
  };
}

const list = document.getElementById("cards");
if (list) goLive(list);
