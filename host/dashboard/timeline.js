// The timeline of one instance. However long its journal, only a few screens of rows are drawn:
// each level shows its ends and what needs looking at, and the rest on request.

import { h } from "./dom.js";
import { clock, count, duration, now, number } from "./format.js";
import { changing } from "./live.js";
import { eventRow, operationRow } from "./rows.js";
import { card, empty } from "./widgets.js";

/** @typedef {import("./journal.js").Entry} Entry */
/** @typedef {import("./rows.js").Span} Span */
/** @typedef {{key: string, weight: number, at: string, entry?: Entry, event?: InstanceEvent}} Item */

const WHOLE_LEVEL = 60;
const AT_EACH_END = 10;
const MOST_NOTABLE = 20;
const MOST_OPENED = 3;
const MORE = 100;

/** @param {Entry} entry @returns {Item} */
function itemOf(entry) {
  const { number, key, began = "" } = entry.operation;
  return { key: key ?? String(number), weight: entry.weight, at: began, entry };
}

/** Operations keep their order, and each event goes before the first that began after it. */
function interleave(/** @type {Entry[]} */ roots, /** @type {InstanceEvent[]} */ events) {
  const waiting = events
    .map((event, index) => ({ key: `${event.at} ${index}`, weight: 0, at: event.at, event }))
    .reverse();
  /** @type {Item[]} */
  const items = [];
  for (const item of roots.map(itemOf)) {
    for (let next; (next = waiting.at(-1)) && next.at <= item.at; waiting.pop()) items.push(next);
    items.push(item);
  }
  return items.concat(waiting.reverse());
}

export class Timeline {
  /** By key: rows that are open or shut, whatever their state. @type {Map<string, boolean>} */
  #open = new Map();
  /** The same, while a filter is on. @type {Map<string, boolean>} */
  #openMatches = new Map();
  /** Keys of rows that were asked for or used, and so stay. @type {Set<string>} */
  #revealed = new Set();
  #search = "";
  #unsettledOnly = false;

  /** @param {import("./journal.js").Journal} journal */
  constructor(journal) {
    this.journal = journal;
  }

  /** @param {Item} item @param {Span} span @param {number} depth @param {boolean} inviting */
  #row({ key, entry, event }, span, depth, inviting) {
    if (!entry) return h("li", { key }, event && eventRow(event, span));
    const flat = this.#filtered();
    const opened = flat ? this.#openMatches : this.#open;
    // What has once been open stays so, rather than shut under the reader's eyes.
    if (inviting && !flat && entry.children.length && !opened.has(key)) opened.set(key, true);
    const open = opened.get(key) ?? false;
    const toggle = changing(() => opened.set(key, !open));
    /** @type {Content} */
    const inside =
      open && entry.children.length > 0 && this.#level(entry.children.map(itemOf), span, depth + 1);
    return h(
      "li",
      { key, "data-key": key },
      operationRow(entry, span, { open, toggle, path: flat && depth === 0 }),
      inside,
    );
  }

  /** Stands for rows that are left out. @param {Item[]} items */
  #gap(items) {
    const reveal = (/** @type {Item[]} */ some, /** @type {string} */ label) => {
      const onclick = (/** @type {Event} */ event) => {
        changing(() => some.map(({ key }) => this.#revealed.add(key)))(event);
        const first = some.find(({ entry }) => entry)?.key ?? "";
        /** @type {HTMLElement | null} */
        const row = document.querySelector(`.timeline [data-key="${first}"] > button`);
        row?.focus();
      };
      return h("button.plain", { type: "button", onclick }, label);
    };
    return h(
      "li.gap",
      { key: `after ${items[0]?.key ?? ""}` },
      h("span", null, `${number(items.length)} more`),
      items.length <= MORE
        ? reveal(items, "Show")
        : [
            reveal(items.slice(0, MORE), `Show the first ${MORE}`),
            reveal(items.slice(-MORE), `Show the last ${MORE}`),
          ],
    );
  }

  /** @param {Item[]} items @param {Span} span @param {number} depth @returns {Sketch} */
  #level(items, span, depth) {
    const notable = items
      .filter(({ weight }) => weight)
      .sort((a, b) => b.weight - a.weight)
      .slice(0, MOST_NOTABLE);
    const small = this.journal.all.length <= WHOLE_LEVEL;
    const rows = [];
    /** @type {Item[]} */
    let skipped = [];
    for (const [index, item] of items.entries()) {
      const rank = notable.indexOf(item);
      const atEnd = index < AT_EACH_END || index >= items.length - AT_EACH_END;
      if (items.length > WHOLE_LEVEL && !atEnd && rank < 0 && !this.#revealed.has(item.key)) {
        skipped.push(item);
        continue;
      }
      if (skipped.length) rows.push(this.#gap(skipped));
      skipped = [];
      rows.push(this.#row(item, span, depth, small || (rank >= 0 && rank < MOST_OPENED)));
    }
    return h("ol", { style: { "--depth": String(Math.min(depth, 8)) } }, rows);
  }

  #filtered() {
    return this.#search !== "" || this.#unsettledOnly;
  }

  #matches() {
    const sought = this.#search.toLowerCase();
    return this.journal.all.filter(
      ({ title, operation: { kind, state, message } }) =>
        !(this.#unsettledOnly && state === "completed") &&
        `${kind} ${title}\n${message ?? ""}`.toLowerCase().includes(sought),
    );
  }

  #tools() {
    const input = (/** @type {Event} */ event) => /** @type {HTMLInputElement} */ (event.target);
    const onchange = changing((event) => (this.#unsettledOnly = input(event).checked));
    const oninput = changing((event) => (this.#search = input(event).value.trim()));
    return h(
      "div.tools",
      null,
      h("label.check", null, h("input", { type: "checkbox", onchange }), "Not completed"),
      h("input", {
        type: "search",
        placeholder: "Search",
        "aria-label": "Search the timeline",
        oninput,
      }),
    );
  }

  /** A row that has had the focus is not folded away as the journal grows. */
  #keepFocused() {
    const key = document.activeElement?.closest(".timeline [data-key]")?.getAttribute("data-key");
    if (key) this.#revealed.add(key);
  }

  /** @param {Shown} shown @param {number} read How many operations have been read so far. */
  draw({ created, finished }, read) {
    const { roots, all, events, whole } = this.journal;
    if (!whole) return card("Timeline", null, empty(`Reading… ${count(read, "operation")}`));
    this.#keepFocused();
    const from = Date.parse(events.findLast(({ event }) => event === "continued")?.at ?? created);
    const to = Math.max(from + 1, finished ? Date.parse(finished) : now());
    const span = { from, to, over: finished !== null };
    const items = this.#filtered() ? this.#matches().map(itemOf) : interleave(roots, events);
    const found = this.#filtered() ? `${number(items.length)} of ` : "";
    return card(
      "Timeline",
      this.#tools(),
      h(
        "p.scale",
        null,
        h("span", null, found, count(all.length, "operation")),
        h("span", null, `${duration(to - from)}, from ${clock(from)}`),
      ),
      items.length
        ? h("div.timeline", null, this.#level(items, span, 0))
        : empty(this.#filtered() ? "No operation matches." : "Nothing has been recorded yet."),
    );
  }
}
