// Data: the collections, and a query box that only reads.
import { ask, messageOf, poll, urlOf } from "./api.js";
import { card, code, element, Table } from "./dom.js";
import { bytes, count } from "./format.js";

/** @param {any} collection */
const nameOf = (collection) => `${collection.database}.${collection.name}`;

/** @param {import("./api.js").Context} context */
export function data(context) {
  const target = element("input", { placeholder: "database.collection", ariaLabel: "Collection", size: 36 });
  const query = element("textarea", { rows: 3, value: "{}", spellcheck: false, ariaLabel: "Query" });
  const summary = element(
    "span",
    { className: "faint", role: "status" },
    "A filter or a pipeline, in Extended JSON. Ctrl+Enter runs it.",
  );
  const result = element("pre", { tabIndex: 0, ariaLabel: "Result" });

  /** @param {boolean} explain */
  async function run(explain) {
    const text = query.value.trim() || "{}";
    result.textContent = "";
    try {
      JSON.parse(text);
    } catch (error) {
      summary.textContent = `That is not JSON, whose names need double quotes. ${error}`;
      return;
    }
    try {
      // As typed, so that long numbers and the order of fields stay.
      const reply = await ask(
        urlOf("query"),
        `{"namespace": ${JSON.stringify(target.value.trim())}, "explain": ${explain}, "query": ${text}}`,
      );
      summary.textContent = explain ? "The plan that ran." : `${reply.documents.length} shown, of at most 50.`;
      result.textContent = JSON.stringify(explain ? reply : reply.documents, null, 2);
    } catch (error) {
      summary.textContent = messageOf(error);
    }
  }

  /** @param {string} name */
  function opener(name) {
    const onclick = () => {
      target.value = name;
      query.focus();
      run(false);
    };
    return element("button", { type: "button", className: "link", onclick }, name);
  }

  /** @type {Table<any>} */
  const table = new Table(
    [
      { title: "Collection", cell: (each) => opener(nameOf(each)) },
      { title: "Documents", cell: (each) => count(each.documents), isNumber: true },
      { title: "Size", cell: (each) => bytes(each.dataBytes), isNumber: true },
      { title: "Index size", cell: (each) => bytes(each.indexBytes), isNumber: true },
      { title: "Indexes", cell: (each) => code(each.indexes.join(" ")) },
    ],
    { key: nameOf, empty: "There is no collection that you may see." },
  );

  query.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) run(false);
  };
  poll(context, 2000, async () => table.show((await ask(urlOf("collections"))).collections));
  const buttons = ["Run", "Explain"].map((label) =>
    element("button", { type: "button", onclick: () => run(label === "Explain") }, label),
  );
  return [
    card("Collections", "", table.node),
    card("Query", "", target, query, element("div", { className: "controls" }, ...buttons, summary), result),
  ];
}
