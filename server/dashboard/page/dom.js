// Building the page. Whatever comes from the server goes in as a text node, never as markup.

/** @typedef {Node | string} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, unknown>} properties
 * @param {Content[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, properties = {}, ...children) {
  const made = document.createElement(tag);
  Object.assign(made, properties);
  made.append(...children);
  return made;
}

/**
 * @param {string} title
 * @param {"" | "half" | "third"} width
 * @param {Content[]} children
 */
export function card(title, width, ...children) {
  return element("section", { className: width, ariaLabel: title }, element("h2", {}, title), ...children);
}

/**
 * @param {string} text
 * @param {"" | "good" | "warn" | "bad"} tone
 */
export function badge(text, tone = "") {
  return element("span", { className: `badge ${tone}` }, text);
}

/** @param {string} text */
export function code(text) {
  return element("span", { className: "code", title: text }, text);
}

/** A line that shows only while it has something to say. */
export function notice() {
  const node = element("p", { className: "notice", role: "status", hidden: true });
  /** @param {string} text */
  const say = (text) => {
    if (node.textContent !== text) node.textContent = text;
    node.hidden = !text;
  };
  return { node, say };
}

/**
 * @param {string} label
 * @param {string[]} choices
 */
export function choice(label, choices) {
  const select = element("select", { ariaLabel: label }, ...choices.map((each) => new Option(each, each)));
  return { select, node: element("label", {}, `${label} `, select) };
}

/**
 * Keeps what is chosen, also if it is no longer among them.
 * @param {HTMLSelectElement} select
 * @param {string[]} choices
 */
export function offer(select, choices) {
  const chosen = select.value;
  const all = chosen && !choices.includes(chosen) ? [...choices, chosen] : choices;
  if (JSON.stringify(all) === JSON.stringify([...select.options].map((each) => each.value))) return;
  select.replaceChildren(...all.map((each) => new Option(each, each, false, each === chosen)));
}

// Legible on light and on dark. None is red, which is kept for timeouts.
const PALETTE = ["#2f9e8f", "#6478dc", "#d69a2d", "#a868d0", "#4aa3df", "#74a93c", "#c278a8", "#8d8577"];
const MOST_COLOURED = 1000;
/** @type {Map<string, string>} */
const colours = new Map();

/**
 * In the order in which names first appear, so that the first few all differ.
 * @param {string} name
 */
export function colourOf(name) {
  if (colours.size > MOST_COLOURED) colours.clear();
  const colour = colours.get(name) ?? PALETTE[colours.size % PALETTE.length];
  colours.set(name, colour);
  return colour;
}

/** @param {string} name */
export function coloured(name) {
  const dot = element("span", { className: "dot" });
  dot.style.background = colourOf(name);
  return element("span", { title: name }, dot, name);
}

/**
 * @template Row
 * @typedef {{title: string, cell: (row: Row) => Content, isNumber?: boolean}} Column
 */

/**
 * A table that replaces only the cells that have changed, so that focus and selection survive an update.
 * A row that has changed is a new object.
 * @template Row
 */
export class Table {
  /** @type {Map<string, HTMLTableRowElement>} */
  #lines = new Map();
  /** @type {WeakMap<HTMLTableRowElement, Row>} */
  #drawnFrom = new WeakMap();
  #body = element("tbody");
  #table;
  #empty;
  #columns;
  #options;

  /**
   * @param {Column<Row>[]} columns
   * @param {{key: (row: Row, at: number) => unknown, empty: string, isAlarm?: (row: Row) => boolean}} options
   */
  constructor(columns, options) {
    this.#columns = columns;
    this.#options = options;
    const titles = columns.map((each) =>
      element("th", { scope: "col", className: each.isNumber ? "number" : "" }, each.title),
    );
    this.#table = element("table", { hidden: true }, element("thead", {}, element("tr", {}, ...titles)), this.#body);
    this.#empty = element("p", { className: "empty" }, "Loading…");
    this.node = element("div", {}, this.#table, this.#empty);
  }

  /**
   * @param {Row[]} rows
   * @param {string} empty
   */
  show(rows, empty = this.#options.empty) {
    const lines = new Map(rows.map((row, at) => this.#lineFor(row, at)));
    for (const [key, line] of this.#lines) if (!lines.has(key)) line.remove();
    [...lines.values()].forEach((line, at) => {
      if (this.#body.children[at] !== line) this.#body.insertBefore(line, this.#body.children[at] ?? null);
    });
    this.#lines = lines;
    this.#table.hidden = rows.length === 0;
    this.#empty.hidden = rows.length > 0;
    this.#empty.textContent = empty;
  }

  /**
   * @param {Row} row
   * @param {number} at
   * @returns {[string, HTMLTableRowElement]}
   */
  #lineFor(row, at) {
    const key = JSON.stringify(this.#options.key(row, at));
    const line = this.#lines.get(key) ?? element("tr");
    if (this.#drawnFrom.get(line) === row) return [key, line];
    this.#drawnFrom.set(line, row);
    line.className = this.#options.isAlarm?.(row) ? "alarm" : "";
    this.#columns.forEach((column, place) => {
      const cell = element("td", { className: column.isNumber ? "number" : "" }, column.cell(row));
      const old = line.children[place];
      if (old?.isEqualNode(cell)) return;
      const hadFocus = old?.contains(document.activeElement);
      if (old) old.replaceWith(cell);
      else line.append(cell);
      if (hadFocus) cell.querySelector("button")?.focus();
    });
    return [key, line];
  }
}
