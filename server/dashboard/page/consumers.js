// Consumers: how far behind each change stream is, and pausing them.
import { ask, messageOf, poll, urlOf } from "./api.js";
import { timeChart } from "./charts.js";
import { badge, card, colourOf, element, notice, Table } from "./dom.js";
import { clock, count, duration } from "./format.js";

const SPAN_MILLIS = 300_000;
const LEAST_SPAN_MILLIS = 30_000;
const MOST_LINES = 8;
const MOST_SHOWN = 200;
/** @type {Record<string, "" | "good" | "warn" | "bad">} */
const TONES = { active: "good", paused: "warn", disconnected: "warn", historyLost: "bad", ended: "" };

/**
 * The lag of each consumer's slowest stream. Kept while other views are shown.
 * @type {Map<string, import("./charts.js").Point[]>}
 */
const lags = new Map();

/** @param {any} consumer */
const hostOf = (consumer) => consumer.address.replace(/:\d+$/, "");
/** @param {any} selector */
const nameOf = (selector) => selector.appName || selector.host || hostOf(selector);

/**
 * @param {any[]} consumers
 * @param {number} time
 */
function addSample(consumers, time) {
  for (const consumer of consumers.filter((each) => each.state !== "ended")) {
    const points = lags.get(nameOf(consumer)) ?? [];
    const last = points.at(-1);
    if (last?.x === time) last.y = Math.max(last.y ?? 0, consumer.lagMillis);
    else points.push({ x: time, y: consumer.lagMillis });
    lags.set(nameOf(consumer), points);
  }
  for (const [name, points] of lags) {
    while (points.length > 0 && points[0].x < time - SPAN_MILLIS) points.shift();
    if (points.length === 0) lags.delete(name);
  }
}

/** @param {import("./api.js").Context} context */
export function consumers(context) {
  const refusal = notice();
  const gaps = notice();
  const chart = timeChart(context.signal, "Lag of each consumer", duration);

  /**
   * @param {"pause" | "resume"} action
   * @param {any} selector
   */
  function steering(action, { appName, host, namespace }) {
    const body = JSON.stringify({ appName: appName || undefined, host, namespace: namespace || undefined });
    const label = action === "pause" ? "Pause" : "Resume";
    const onclick = () =>
      ask(urlOf(`consumers/${action}`), body)
        .then(() => refusal.say(""))
        .then(refresh)
        .catch((error) => refusal.say(`Could not ${action}: ${messageOf(error)}`));
    // The body is part of the button, so that the table replaces one whose meaning has changed.
    return element("button", { type: "button", value: body, ariaLabel: `${label} ${appName || host}`, onclick }, label);
  }

  /** @param {any} consumer */
  function steeringFor(consumer) {
    if (consumer.state === "ended") return "";
    if (consumer.pause) return steering("resume", consumer.pause);
    return steering("pause", { ...consumer, host: consumer.appName ? undefined : hostOf(consumer) });
  }

  /** @type {Table<any>} */
  const streams = new Table(
    [
      { title: "Consumer", cell: (each) => each.appName || "(no appName)" },
      { title: "Address", cell: (each) => each.address },
      { title: "Watches", cell: (each) => each.namespace || "everything" },
      { title: "On", cell: (each) => each.member },
      { title: "State", cell: (each) => badge(each.cause ? `ended: ${each.cause}` : each.state, TONES[each.state]) },
      { title: "Events", cell: (each) => count(each.events), isNumber: true },
      { title: "Entries behind", cell: (each) => count(each.lagEntries), isNumber: true },
      { title: "Lag", cell: (each) => duration(each.lagMillis), isNumber: true },
      { title: "Steer", cell: steeringFor },
    ],
    {
      key: (each) => [each.member, each.address, each.namespace, each.openedAt, each.filter],
      empty: "No change stream is open.",
      isAlarm: (each) => each.state === "historyLost",
    },
  );
  /** @type {Table<any>} */
  const pauses = new Table(
    [
      { title: "Consumer", cell: nameOf },
      { title: "On", cell: (each) => each.namespace ?? "everything" },
      { title: "Since", cell: (each) => clock(Date.parse(each.at?.$date)) },
      { title: "By", cell: (each) => each.by?.user ?? each.by?.address ?? "" },
      { title: "Reason", cell: (each) => each.reason ?? "" },
      { title: "Steer", cell: (each) => steering("resume", each) },
    ],
    { key: (each) => [each.appName, each.host, each.namespace], empty: "Nobody is paused." },
  );

  async function refresh() {
    const now = await ask(urlOf("consumers"));
    addSample(now.consumers, now.time);
    const worst = (/** @type {import("./charts.js").Point[]} */ points) =>
      Math.max(...points.map((each) => each.y ?? 0));
    const lines = [...lags].map(([label, points]) => ({ label, points, colour: colourOf(label) }));
    const from = Math.min(now.time - LEAST_SPAN_MILLIS, ...lines.map((each) => each.points[0].x));
    const slowest = lines.sort((a, b) => worst(b.points) - worst(a.points)).slice(0, MOST_LINES);
    chart.draw(
      slowest.sort((a, b) => a.label.localeCompare(b.label)),
      from,
      now.time,
    );
    const isEnded = (/** @type {any} */ each) => Number(each.state === "ended");
    const sorted = [...now.consumers].sort((a, b) => isEnded(a) - isEnded(b) || nameOf(a).localeCompare(nameOf(b)));
    streams.show(sorted.slice(0, MOST_SHOWN));
    pauses.show(now.pauses);
    const unseen = now.unreachable.map(
      (/** @type {string} */ each) => `${each} does not answer, so its streams are missing.`,
    );
    if (sorted.length > MOST_SHOWN) unseen.push(`These are ${MOST_SHOWN} of ${count(sorted.length)} streams.`);
    gaps.say(unseen.join("\n"));
  }

  poll(context, 1000, refresh);
  return [
    refusal.node,
    gaps.node,
    card("Lag", "", chart.node),
    card("Streams", "", streams.node),
    card("Pauses", "", pauses.node),
  ];
}
