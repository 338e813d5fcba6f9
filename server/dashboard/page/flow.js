// Flow: the nodes on a ring, and their messages on the way between them.
import { follow } from "./api.js";
import { hasTimedOut, keyOf, noBus } from "./bus.js";
import { card, coloured, colourOf, element } from "./dom.js";

/** @typedef {import("./bus.js").Message} Message */
/** @typedef {{x: number, y: number}} Place */

const RADIUS = 230;
const MIDDLE = { x: 0, y: 0 };
const MOST_NODES = 24;
const MOST_TOPICS = 12;
const MOST_IN_FLIGHT = 120;
const MOST_REMEMBERED = 2000;
const FLIGHT_MILLIS = 1100;
const LONGEST_NAME = 22;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * Moves it to the end, and drops the first if there are too many.
 * @param {Set<string>} recent
 * @param {string} item
 * @param {number} most
 */
function touch(recent, item, most) {
  const wasThere = recent.delete(item);
  recent.add(item);
  if (recent.size > most) recent.delete([...recent][0]);
  return !wasThere;
}

/**
 * @param {string} name
 * @param {Place} place
 */
function nodeShape(name, { x, y }) {
  const anchor = Math.abs(x) < 20 ? "middle" : x < 0 ? "end" : "start";
  const label = name.length > LONGEST_NAME ? `${name.slice(0, LONGEST_NAME)}…` : name;
  const text = shape("text", { x: x * 1.1, y: y * 1.1 + 4, "text-anchor": anchor }, label);
  return shape("g", {}, shape("title", {}, name), shape("circle", { class: "node", cx: x, cy: y, r: 10 }), text);
}

/** @param {import("./api.js").Context} context */
export function flow(context) {
  if (!context.bus) return noBus();
  const [nodeLayer, flightLayer] = [shape("g", {}), shape("g", {})];
  const ring = shape(
    "svg",
    {
      class: "ring",
      viewBox: "-440 -280 880 560",
      role: "img",
      "aria-label": "Messages between nodes. The Messages view lists them.",
    },
    shape("circle", { class: "track", r: RADIUS }),
    flightLayer,
    nodeLayer,
  );
  const legend = element("div", { className: "controls" }, "Waiting for a message…");
  const isStill = matchMedia("(prefers-reduced-motion: reduce)");
  /** @type {Set<string>[]} */
  const [nodes, topics, flown] = [new Set(), new Set(), new Set()];
  /** @type {Map<string, Place>} */
  let places = new Map();

  function arrange() {
    places = new Map(
      [...nodes].sort().map((name, at) => {
        const angle = (2 * Math.PI * at) / nodes.size;
        return [name, { x: RADIUS * Math.sin(angle), y: -RADIUS * Math.cos(angle) }];
      }),
    );
    nodeLayer.replaceChildren(...[...places].map(([name, place]) => nodeShape(name, place)));
    legend.replaceChildren(
      ...[...topics].sort().map(coloured),
      element("span", { className: "faint" }, "Rings are answers. Red is a timeout."),
    );
  }

  /**
   * Each leg once. One without a known end goes to the middle.
   * @param {Message} message
   * @param {"message" | "answer" | "timeout"} leg
   * @param {string} from
   * @param {string | undefined} to
   * @param {boolean} isShown
   */
  function fly(message, leg, from, to, isShown) {
    const isNew = touch(flown, JSON.stringify([keyOf(message), leg, from, to]), MOST_REMEMBERED);
    if (!isNew || !isShown || flightLayer.childElementCount >= MOST_IN_FLIGHT) return;
    const [start, end] = [places.get(from) ?? MIDDLE, (to && places.get(to)) || MIDDLE];
    const dot = shape("circle", { class: leg, r: leg === "timeout" ? 8 : 5, "stroke-width": 2 });
    const colour = leg === "timeout" ? "var(--bad)" : colourOf(message.topic);
    Object.assign(dot.style, { stroke: colour, fill: leg === "answer" ? "none" : colour, opacity: 0 });
    dot.style.offsetPath = `path("M ${start.x} ${start.y} Q ${(start.x + end.x) / 5} ${(start.y + end.y) / 5} ${end.x} ${end.y}")`;
    flightLayer.append(dot);
    // The feed comes in batches, which would otherwise fly as one dot.
    const delay = (message.time % 250) + (leg === "answer" ? FLIGHT_MILLIS : 0);
    const frames = { offsetDistance: isStill.matches ? ["90%", "90%"] : ["0%", "100%"], opacity: [1, 1, 1, 0.3] };
    dot.animate(frames, {
      delay,
      duration: FLIGHT_MILLIS * (leg === "timeout" ? 2 : 1),
      easing: "ease-in-out",
    }).onfinish = () => dot.remove();
  }

  follow(context, { database: context.bus }, (news, isFirst) => {
    /** @type {Message[]} */
    const messages = news.messages;
    const receiversOf = (/** @type {Message} */ each) => [
      ...each.recipients,
      ...each.handlers,
      ...(each.answer ? [each.answer.sender] : []),
    ];
    const additions = messages.flatMap((message) => [
      touch(topics, message.topic, MOST_TOPICS),
      ...[message.sender, ...receiversOf(message)].map((name) => touch(nodes, name, MOST_NODES)),
    ]);
    if (additions.includes(true)) arrange();
    for (const message of messages) {
      for (const receiver of receiversOf(message)) fly(message, "message", message.sender, receiver, !isFirst);
      if (message.answer) fly(message, "answer", message.answer.sender, message.sender, !isFirst);
      if (hasTimedOut(message)) fly(message, "timeout", message.sender, message.recipients[0], !isFirst);
    }
  });
  return [card("Flow", "", ring, legend)];
}
