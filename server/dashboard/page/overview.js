// Overview: throughput, latency and memory since the page was opened, the members, and what is running.
import { ask, poll, urlOf } from "./api.js";
import { timeChart } from "./charts.js";
import { badge, card, code, element, Table } from "./dom.js";
import { bytes, clock, count, duration, share } from "./format.js";

const SPAN_MILLIS = 300_000;
const LEAST_SPAN_MILLIS = 30_000;

/**
 * Kept while other views are shown.
 * @type {{time: number, [figure: string]: number | null}[]}
 */
const samples = [];
/** @type {any} */
let previous = null;

/**
 * In milliseconds, taking the times within a bucket to be evenly spread.
 * @param {number[]} counts
 * @param {number[]} boundsMicros
 * @param {number} fraction
 */
function percentile(counts, boundsMicros, fraction) {
  let rank = counts.reduce((sum, each) => sum + each) * fraction;
  for (const [at, inBucket] of counts.entries()) {
    const lower = boundsMicros[at - 1] ?? 0;
    if (inBucket > 0 && rank <= inBucket)
      return (lower + (((boundsMicros[at] ?? lower) - lower) * rank) / inBucket) / 1000;
    rank -= inBucket;
  }
  return null;
}

/** @param {any} now */
function addSample(now) {
  // The counters start again with the process.
  if (
    previous &&
    now.uptimeMillis > previous.uptimeMillis &&
    now.time > previous.time &&
    now.writes >= previous.writes
  ) {
    const seconds = (now.time - previous.time) / 1000;
    const counts = now.latencyCounts.map(
      (/** @type {number} */ each, /** @type {number} */ at) => each - previous.latencyCounts[at],
    );
    samples.push({
      time: now.time,
      reads: (now.reads - previous.reads) / seconds,
      writes: (now.writes - previous.writes) / seconds,
      median: percentile(counts, now.latencyBoundsMicros, 0.5),
      tail: percentile(counts, now.latencyBoundsMicros, 0.99),
      ...now.memory,
    });
  }
  previous = now;
  while (samples.length > 0 && samples[0].time < now.time - SPAN_MILLIS) samples.shift();
}

/**
 * @param {string} label
 * @param {string} figure
 * @param {string} colour
 */
function line(label, figure, colour) {
  return { label, colour, points: samples.map((sample) => ({ x: sample.time, y: sample[figure] })) };
}

/** @param {string} state */
function stateBadge(state) {
  if (state === "(not reachable/healthy)") return badge("down", "bad");
  return badge(state.toLowerCase(), state === "PRIMARY" || state === "SECONDARY" ? "good" : "warn");
}

/**
 * @param {string} empty
 * @param {import("./dom.js").Column<any>[]} leading
 */
function operationTable(empty, ...leading) {
  return new Table(
    [
      ...leading,
      { title: "Took", cell: (each) => duration(each.millis), isNumber: true },
      { title: "Client", cell: (each) => each.appName ?? "" },
      { title: "Command", cell: (each) => code(each.command) },
    ],
    { key: (_, at) => at, empty },
  );
}

/** @param {import("./api.js").Context} context */
export function overview(context) {
  const [rate, median, used] = [1, 2, 3].map(() => element("p", { className: "figure" }, "–"));
  const throughput = timeChart(context.signal, "Commands a second", count);
  const latency = timeChart(context.signal, "Time for a command", duration);
  const memory = timeChart(context.signal, "Memory in use", bytes);
  /** @type {Table<any>} */
  const members = new Table(
    [
      { title: "Member", cell: (each) => (each.isSelf ? `${each.host} (this one)` : each.host) },
      { title: "Role", cell: (each) => stateBadge(each.state) },
      { title: "Entries behind", cell: (each) => count(each.lagEntries), isNumber: true },
      { title: "Time behind", cell: (each) => duration(each.lagMillis), isNumber: true },
    ],
    { key: (each) => each.host, empty: "This member waits for replSetInitiate." },
  );
  /** @type {Table<any>} */
  const elections = new Table(
    [
      { title: "When", cell: (each) => new Date(each.time).toLocaleString("en-GB") },
      { title: "Won by", cell: (each) => each.primary || "–" },
      { title: "Term", cell: (each) => String(each.term), isNumber: true },
    ],
    { key: (each) => each.term, empty: "There has been no election." },
  );
  const running = operationTable("Nothing is running at this moment.");
  const slow = operationTable("Nothing has been slow.", { title: "When", cell: (each) => clock(each.time) });

  poll(context, 1000, async () => {
    const now = await ask(urlOf("overview"));
    addSample(now);
    const from = Math.min(samples[0]?.time ?? now.time, now.time - LEAST_SPAN_MILLIS);
    const last = samples.at(-1);
    rate.textContent = last ? `${count((last.reads ?? 0) + (last.writes ?? 0))} a second` : "–";
    median.textContent = duration(last?.median);
    used.textContent = `${bytes(now.memory.used)} · ${share(now.memory.used, now.memory.limit)} of the limit`;
    throughput.draw([line("reads", "reads", "--accent"), line("writes", "writes", "--second")], from, now.time);
    latency.draw([line("median", "median", "--accent"), line("99th percentile", "tail", "--second")], from, now.time);
    // A distant mark would flatten the rest.
    const marks =
      now.memory.used > now.memory.reject / 4 ? [{ ...line("reject mark", "reject", "--bad"), isMark: true }] : [];
    const kinds = [
      line("in use", "used", "--accent"),
      line("documents", "documents", "--second"),
      line("history", "history", "--faint"),
    ];
    memory.draw([...kinds, ...marks], from, now.time);
    for (const [table, rows, privilege] of [
      [members, now.members, "replSetGetStatus"],
      [elections, now.elections, "replSetGetStatus"],
      [running, now.running, "inprog"],
      [slow, now.slow, "inprog"],
    ]) {
      table.show(rows ?? [], rows ? undefined : `This needs the privilege ${privilege}.`);
    }
  });

  return [
    card("Throughput", "third", rate, throughput.node),
    card("Latency", "third", median, latency.node),
    card("Memory", "third", used, memory.node),
    card("Members", "half", members.node),
    card("Recent elections", "half", elections.node),
    card("Running now", "half", running.node),
    card("Slow operations", "half", slow.node),
  ];
}
