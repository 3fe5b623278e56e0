"use strict";

// This runs before the page is drawn, so that a chosen theme does not flash.
const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

// A sign-in hands over the session's key once, in the fragment. Only this origin can read it here.
if (location.hash.startsWith("#key=")) {
  localStorage.sessionKey = location.hash.slice("#key=".length);
  history.replaceState(null, "", location.pathname + location.search);
}

const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function spellTime(at, style) {
  if (style === "relative") {
    const minutes = (at - Date.now()) / 60000;
    const [amount, unit] = Math.abs(minutes) < 90 ? [minutes, "minute"] : Math.abs(minutes) < 2880 ? [minutes / 60, "hour"] : [minutes / 1440, "day"];
    return Math.abs(minutes) < 1 ? "just now" : new Intl.RelativeTimeFormat("en").format(Math.round(amount), unit);
  }
  const day = at.toLocaleDateString("en", { month: "short", day: "numeric" });
  const clock = (length) => at.toTimeString().slice(0, length);
  if (style === "day") return day;
  if (style === "minute") return clock(5);
  return at.toDateString() === new Date().toDateString() ? clock(8) : `${day}, ${clock(5)}`;
}

function spellTimes(within) {
  for (const time of all("time", within)) {
    const at = new Date(time.dateTime);
    const text = spellTime(at, time.dataset.style);
    if (time.textContent !== text) time.textContent = text;
    time.title = at.toString();
  }
}

async function load(url, options) {
  const response = await fetch(url, options);
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(`the server answered ${response.status}`);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  spellTimes(page);
  return page;
}

function replace(region, fresh) {
  if (region.innerHTML === fresh.innerHTML) return;
  const focused = region.contains(document.activeElement) && document.activeElement.getAttribute("href");
  region.replaceChildren(...fresh.childNodes);
  all("a", region).find((link) => link.getAttribute("href") === focused)?.focus({ preventScroll: true });
}

// A card never moves, so that a click cannot land on another call's button.
function extend(region, fresh) {
  const waiting = new Set([...fresh.children].map((card) => card.id));
  for (const card of region.children) card.inert = !waiting.has(card.id);
  region.append(...[...fresh.children].filter((card) => !document.getElementById(card.id)));
}

function keepLive(button) {
  let pointerMoved = 0;
  addEventListener("pointermove", () => (pointerMoved = Date.now()));
  const inUse = (region) =>
    (region.matches(":hover") && Date.now() - pointerMoved < 1500) || (!getSelection().isCollapsed && region.contains(getSelection().anchorNode));
  const show = (state) => (button.textContent = button.dataset.state = state);
  button.onclick = () => {
    button.ariaPressed = String(button.ariaPressed !== "true");
    show(button.ariaPressed === "true" ? "Live" : "Paused");
  };
  const refresh = async () => {
    const page = await load(location.href).catch(() => null);
    if (button.ariaPressed !== "true") return;
    show(page ? "Live" : "Offline");
    if (!page) return;
    document.title = page.title;
    spellTimes(document);
    for (const region of all("[data-live]")) {
      const fresh = page.getElementById(region.id);
      if (region.dataset.live === "keep") extend(region, fresh);
      else if (!inUse(region)) replace(region, fresh);
    }
  };
  const tick = async () => {
    if (button.ariaPressed === "true") await refresh();
    setTimeout(tick, document.hidden ? 15000 : 2000);
  };
  setTimeout(tick, 2000);
}

function decideWhileTyping(form) {
  let timer, latest;
  const decide = async () => {
    const mine = (latest = load("/playground", { method: "POST", body: new URLSearchParams(new FormData(form)) }));
    const page = await mine.catch((problem) => problem);
    const verdict = document.getElementById("verdict");
    if (mine !== latest) return;
    if (page instanceof Error) verdict.textContent = `This could not be tried: ${page.message}.`;
    else replace(verdict, page.getElementById("verdict"));
  };
  form.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(decide, 400);
  };
  for (const example of all("[data-call]", form)) {
    example.onclick = () => {
      form.elements.call.value = example.dataset.call;
      decide();
    };
  }
}

addEventListener("submit", (event) => {
  const key = event.target.querySelector("input[name=key]");
  if (key) key.value = localStorage.sessionKey ?? "";
});

addEventListener("click", (event) => {
  if (!event.target.closest("a, button") && getSelection().isCollapsed) event.target.closest("tr")?.querySelector("[data-row]")?.click();
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input, textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  const rows = all("[data-row]");
  const at = rows.indexOf(document.activeElement);
  const target = { j: rows[at + 1], k: rows[at - 1], "/": document.querySelector("[type=search]") }[event.key];
  if (target) {
    event.preventDefault();
    target.focus();
  }
});

addEventListener("DOMContentLoaded", () => {
  spellTimes(document);
  document.getElementById("theme").onclick = () => {
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
  };
  all("#live").forEach(keepLive);
  all("form#playground").forEach(decideWhileTyping);
});
