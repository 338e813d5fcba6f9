// Status: who is on the bus, and how each is doing.
import { ask, messageOf, poll, urlOf } from "./api.js";
import { noBus } from "./bus.js";
import { badge, card, element, notice, Table } from "./dom.js";
import { bytes, clock, count } from "./format.js";

/** @param {import("./api.js").Context} context */
export function status(context) {
  if (!context.bus) return noBus();
  const query = { database: context.bus };
  const mixture = notice();
  const outcome = element("span", { className: "faint", role: "status" });
  const button = element("button", { type: "button" }, "Ask for their status");
  /** @type {Map<string, any>} */
  let answers = new Map();
  /** @type {(title: string, text: (answer: any) => string) => import("./dom.js").Column<any>} */
  const answered = (title, text) => ({
    title,
    cell: (each) => (answers.has(each.id) ? text(answers.get(each.id)) : "–"),
    isNumber: true,
  });
  /** @type {Table<any>} */
  const table = new Table(
    [
      { title: "Participant", cell: (each) => each.id },
      { title: "Host", cell: (each) => each.host },
      { title: "Queue", cell: (each) => each.queue },
      { title: "Layout", cell: (each) => each.layout.replace(/Messaging$/, "") },
      {
        title: "Last seen",
        cell: (each) =>
          badge(
            each.isSilent ? `silent since ${clock(each.lastSeen)}` : clock(each.lastSeen),
            each.isSilent ? "bad" : "good",
          ),
      },
      answered("Heap", (answer) =>
        answer.heapUsed === null ? "–" : `${bytes(answer.heapUsed)} of ${bytes(answer.heapMax)}`,
      ),
      answered("Threads", (answer) => count(answer.threads)),
      answered("Connections", (answer) =>
        answer.connectionsInUse === null
          ? "–"
          : `${count(answer.connectionsInUse)} busy, ${count(answer.connectionsInPool)} pooled`,
      ),
      answered("Errors", (answer) => count(answer.errors)),
    ],
    { key: (each) => [each.queue, each.id], empty: "Nobody has announced themselves on this bus." },
  );

  async function refresh() {
    const { participants, mixedQueues } = await ask(urlOf("participants", query));
    table.show(participants);
    mixture.say(
      mixedQueues.length > 0
        ? `The participants of ${mixedQueues.join(", ")} use different layouts, so some of their messages cannot arrive.`
        : "",
    );
  }

  button.onclick = async () => {
    outcome.textContent = "Asking…";
    try {
      const reply = await ask(urlOf("status", query), "{}");
      answers = new Map(reply.answers.map((/** @type {any} */ each) => [each.id, each]));
      outcome.textContent = `${answers.size} answered at ${clock(Date.now())}.`;
      await refresh();
    } catch (error) {
      outcome.textContent = `${messageOf(error)}. Asking sends a message, so it needs the primary and the right to write.`;
    }
  };
  poll(context, 2000, refresh);
  return [
    element("div", { className: "controls" }, button, outcome),
    mixture.node,
    card("Participants", "", table.node),
  ];
}
