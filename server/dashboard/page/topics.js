// Topics and nodes: volume, backlog and round trips.
import { ask, poll, urlOf } from "./api.js";
import { noBus } from "./bus.js";
import { timeChart } from "./charts.js";
import { card, choice, coloured, colourOf, element, notice, Table } from "./dom.js";
import { count, duration, share } from "./format.js";

const MOST_LINES = 8;
/** @type {Record<string, string>} */
const PERIODS = {
  "last hour, by minute": "minute",
  "last day, by hour": "hour",
  "last 30 days, by day": "day",
  "last minute": "live",
};

/** @type {import("./dom.js").Column<any>[]} */
const ROUND_TRIPS = [
  { title: "Median", cell: (row) => duration(row.p50), isNumber: true },
  { title: "95th", cell: (row) => duration(row.p95), isNumber: true },
  { title: "99th", cell: (row) => duration(row.p99), isNumber: true },
];

/**
 * With a point for each period from `from` on, so that a quiet one shows as zero.
 * @param {any} row
 * @param {number} from
 * @param {any} report
 */
function volumeLine(row, from, report) {
  const counts = new Map(row.periods.map((/** @type {any} */ each) => [each.start, each.messages]));
  const points = [];
  for (let x = from; x <= report.time; x += report.periodMillis) points.push({ x, y: counts.get(x) ?? 0 });
  return { label: row.name, colour: colourOf(row.name), points };
}

/** @param {import("./api.js").Context} context */
export function topics(context) {
  if (!context.bus) return noBus();
  const grouping = choice("By", ["topic", "sender", "answerer"]);
  const period = choice("Period", Object.keys(PERIODS));
  const exports = ["csv", "json"].map((format) => ({
    format,
    link: element("a", {}, `Export ${format.toUpperCase()}`),
  }));
  const gaps = notice();
  const volume = timeChart(context.signal, "Messages in each period", count);
  /** @type {Table<any>} */
  const totals = new Table(
    [
      { title: "Name", cell: (row) => coloured(row.name) },
      { title: "Messages", cell: (row) => count(row.messages), isNumber: true },
      { title: "Backlog", cell: (row) => count(row.backlog), isNumber: true },
      { title: "Answered", cell: (row) => count(row.answered), isNumber: true },
      { title: "Unanswered", cell: (row) => share(row.unanswered, row.answered + row.unanswered), isNumber: true },
      ...ROUND_TRIPS,
    ],
    { key: (row) => row.name, empty: "There were no messages in this period." },
  );
  /** @type {Table<any>} */
  const live = new Table(
    [
      { title: "Answerer", cell: (row) => row.name },
      { title: "Answers", cell: (row) => count(row.answered), isNumber: true },
      ...ROUND_TRIPS,
    ],
    { key: (row) => row.name, empty: "Nobody has answered in the last minute." },
  );

  async function refresh() {
    const query = { database: context.bus, by: grouping.select.value, period: PERIODS[period.select.value] };
    for (const { format, link } of exports) {
      link.href = urlOf("traffic", { ...query, format }).href;
      link.download = `mayfly-${query.by}-${query.period}.${format}`;
    }
    const [report, recent] = await Promise.all(
      [query, { ...query, by: "answerer", period: "live" }].map((each) => ask(urlOf("traffic", each))),
    );
    if (query.by !== grouping.select.value || query.period !== PERIODS[period.select.value]) return;
    totals.show(report.rows);
    live.show(recent.rows.filter((/** @type {any} */ row) => row.answered > 0));
    const busiest = [...report.rows].sort((a, b) => b.messages - a.messages).slice(0, MOST_LINES);
    const latest = report.time - (report.time % report.periodMillis);
    const from = latest - (report.periodCount - 1) * report.periodMillis;
    volume.draw(
      busiest.map((row) => volumeLine(row, from, report)),
      from,
      latest,
    );
    const isWhole = report.untracked + report.missedEntries === 0;
    gaps.say(
      isWhole
        ? ""
        : `Under load, ${count(report.untracked)} messages were not followed to their end, and ${count(report.missedEntries)} log entries were missed.`,
    );
  }

  grouping.select.onchange = period.select.onchange = () => refresh().catch(() => {});
  poll(context, 2000, refresh);
  return [
    element("div", { className: "controls" }, grouping.node, period.node, ...exports.map((each) => each.link)),
    gaps.node,
    card("Volume", "", volume.node),
    card("Totals and round trips", "", totals.node),
    card("Round trips in the last minute", "", live.node),
  ];
}
