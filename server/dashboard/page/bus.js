// What the views of a bus have in common.
import { element } from "./dom.js";

/**
 * @typedef {object} Message
 * @property {string} id
 * @property {number} time
 * @property {string} collection
 * @property {string} topic
 * @property {string} sender
 * @property {string[]} recipients
 * @property {string[]} handlers
 * @property {boolean} exclusive
 * @property {string} state
 * @property {string} text
 * @property {{sender: string, text: string, millis: number}} [answer]
 */

export const NO_BUS = "No messages have passed yet. A database shows here once Morphium uses it.";

export function noBus() {
  return [element("section", {}, element("p", { className: "empty" }, NO_BUS))];
}

/** @param {Message} message */
export function keyOf(message) {
  return `${message.collection} ${message.id}`;
}

/** @param {Message} message */
export function hasTimedOut(message) {
  return message.state === "timedOut" || message.state === "unanswered";
}
