// Messages: a bus's latest messages as they change, or any collection's events.
import { ask, follow, poll, urlOf } from "./api.js";
import { hasTimedOut, keyOf, NO_BUS } from "./bus.js";
import { badge, card, choice, code, coloured, element, offer, Table } from "./dom.js";
import { clock, count, duration } from "./format.js";

/** @typedef {import("./bus.js").Message} Message */
/** @typedef {{time: number, kind: string, id: string, text: string, number: number}} Event */

const MOST_KEPT = 500;
const MOST_SHOWN = 100;
const OF_THE_BUS = "the bus's messages";
/** @type {Record<string, "" | "good" | "warn" | "bad">} */
const TONES = {
  waiting: "warn",
  locked: "warn",
  processed: "",
  answered: "good",
  unanswered: "bad",
  "timed out": "bad",
  deleted: "",
};

/** @param {Message} message */
const stateOf = (message) => (message.state === "timedOut" ? "timed out" : message.state);

/** @returns {Table<Message>} */
function messageTable() {
  return new Table(
    [
      { title: "Sent", cell: (each) => clock(each.time) },
      { title: "Topic", cell: (each) => coloured(each.topic) },
      { title: "From", cell: (each) => each.sender },
      { title: "To", cell: (each) => each.recipients.join(", ") || (each.exclusive ? "any one" : "all") },
      {
        title: "Kind",
        cell: (each) => (each.exclusive ? "exclusive" : each.recipients.length > 0 ? "directed" : "broadcast"),
      },
      { title: "Message", cell: (each) => code(each.text) },
      { title: "State", cell: (each) => badge(stateOf(each), TONES[stateOf(each)]) },
      { title: "By", cell: (each) => each.answer?.sender ?? each.handlers.join(", ") },
      { title: "Answer", cell: (each) => code(each.answer?.text ?? "") },
      { title: "Round trip", cell: (each) => duration(each.answer?.millis), isNumber: true },
    ],
    { key: keyOf, empty: "", isAlarm: hasTimedOut },
  );
}

/** @returns {Table<Event>} */
function eventTable() {
  return new Table(
    [
      { title: "When", cell: (each) => clock(each.time) },
      { title: "Event", cell: (each) => badge(each.kind) },
      { title: "_id", cell: (each) => code(each.id) },
      { title: "Document", cell: (each) => code(each.text) },
    ],
    { key: (each) => each.number, empty: "" },
  );
}

/** @param {import("./api.js").Context} context */
export function messages(context) {
  const source = choice("Show", [OF_THE_BUS]);
  const state = choice("State", ["any", ...Object.keys(TONES)]);
  const search = element("input", { type: "search", placeholder: "Filter by any text", ariaLabel: "Filter" });
  const hold = element("input", { type: "checkbox" });
  const sampling = element("span", { className: "faint" });
  const place = element("div");
  /** @type {Table<any>} */
  let table;
  /** @type {Map<string, any>} */
  let items = new Map();
  let following = new AbortController();

  function draw() {
    const wanted = search.value.toLowerCase();
    const matches = (/** @type {any} */ item) =>
      (state.node.hidden || state.select.value === "any" || state.select.value === stateOf(item)) &&
      [
        item.topic,
        item.sender,
        item.text,
        item.id,
        item.kind,
        item.answer?.sender,
        item.answer?.text,
        item.recipients,
        item.handlers,
      ]
        .join("\n")
        .toLowerCase()
        .includes(wanted);
    const idle = context.bus || state.node.hidden ? "Nothing has happened here lately." : NO_BUS;
    table.show(
      [...items.values()].filter(matches).reverse().slice(0, MOST_SHOWN),
      items.size > 0 ? "Nothing matches." : idle,
    );
  }

  function start() {
    following.abort();
    following = new AbortController();
    const isTail = source.select.value !== OF_THE_BUS;
    const [database, ...collection] = isTail ? source.select.value.split(".") : [context.bus];
    let skipped = 0;
    let number = 0;
    state.node.hidden = isTail;
    sampling.textContent = "";
    items = new Map();
    table = isTail ? eventTable() : messageTable();
    place.replaceChildren(table.node);
    draw();
    if (!database) return;
    follow(
      { ...context, signal: following.signal },
      { database, collection: collection.join(".") },
      (news, isFirst) => {
        if (isFirst) items.clear();
        for (const message of news.messages ?? []) items.set(keyOf(message), message);
        for (const event of news.events ?? []) items.set(String(++number), { ...event, number });
        for (const key of [...items.keys()].slice(0, -MOST_KEPT)) items.delete(key);
        skipped += news.skipped;
        if (skipped > 0) sampling.textContent = `A sample: ${count(skipped)} were left out.`;
        if (!hold.checked && (news.messages ?? news.events).length > 0) draw();
      },
    );
  }

  context.signal.addEventListener("abort", () => following.abort());
  source.select.onchange = start;
  search.oninput = state.select.onchange = hold.onchange = draw;
  start();
  poll({ ...context, complain: () => {} }, 3000, async () => {
    const { collections } = await ask(urlOf("collections"));
    const names = collections.filter((/** @type {any} */ each) => !each.name.startsWith("system."));
    offer(source.select, [OF_THE_BUS, ...names.map((/** @type {any} */ each) => `${each.database}.${each.name}`)]);
  });
  const holding = element("label", {}, hold, " Hold still");
  return [
    element("div", { className: "controls" }, source.node, state.node, search, holding, sampling),
    card("Latest", "", place),
  ];
}
