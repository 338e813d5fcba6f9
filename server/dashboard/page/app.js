// The frame around the views: navigation, the choice of bus, the theme, and whether the member answers.
import { ask, poll, Refusal, urlOf } from "./api.js";
import { consumers } from "./consumers.js";
import { data } from "./data.js";
import { element, notice, offer } from "./dom.js";
import { flow } from "./flow.js";
import { messages } from "./messages.js";
import { overview } from "./overview.js";
import { status } from "./status.js";
import { topics } from "./topics.js";

const VIEWS = [
  { title: "Overview", build: overview },
  { title: "Messages", build: messages, usesBus: true },
  { title: "Topics", build: topics, usesBus: true },
  { title: "Status", build: status, usesBus: true },
  { title: "Flow", build: flow, usesBus: true },
  { title: "Consumers", build: consumers },
  { title: "Data", build: data },
];

/** @param {string} selector */
const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const busChoice = /** @type {HTMLSelectElement} */ (find("#bus"));
const links = VIEWS.map(({ title }) => element("a", { href: `#${title.toLowerCase()}` }, title));
let shown = new AbortController();

function showView() {
  const at = Math.max(
    0,
    links.findIndex((link) => link.hash === location.hash),
  );
  const view = VIEWS[at];
  links.forEach((link, place) => (link.ariaCurrent = place === at ? "page" : null));
  document.title = `${view.title} · Mayfly ${location.host}`;
  find("#bus-choice").hidden = !view.usesBus || !busChoice.value;
  shown.abort();
  shown = new AbortController();
  const complaint = notice();
  find("main").replaceChildren(
    complaint.node,
    ...view.build({ signal: shown.signal, bus: busChoice.value, complain: complaint.say }),
  );
}

async function watchMember() {
  try {
    const { buses, state } = await ask(urlOf("buses"));
    const before = busChoice.value;
    offer(busChoice, buses);
    const tone = state === "PRIMARY" || state === "SECONDARY" ? "good" : "warn";
    Object.assign(find("#member"), { textContent: state.toLowerCase(), className: `badge ${tone}` });
    find("#offline").hidden = true;
    if (busChoice.value !== before && VIEWS[links.findIndex((link) => link.ariaCurrent)]?.usesBus) showView();
  } catch (error) {
    const isRefused = error instanceof Refusal;
    Object.assign(find("#member"), { textContent: isRefused ? "refused" : "disconnected", className: "badge bad" });
    find("#offline").hidden = isRefused;
  }
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function applyTheme() {
  const theme = localStorage.getItem("theme") ?? (prefersDark.matches ? "dark" : "light");
  document.documentElement.dataset.theme = theme;
  find("#theme").textContent = theme === "dark" ? "Light" : "Dark";
}

find("#theme").onclick = () => {
  localStorage.setItem("theme", document.documentElement.dataset.theme === "dark" ? "light" : "dark");
  applyTheme();
};
prefersDark.onchange = applyTheme;
busChoice.onchange = showView;
onhashchange = showView;

applyTheme();
find("nav").append(...links);
await watchMember();
showView();
poll({ signal: new AbortController().signal, complain: () => {} }, 1000, watchMember);
