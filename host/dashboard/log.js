// The end of an instance's log, which follows new lines unless the reader has scrolled up.

import { get } from "./api.js";
import { h } from "./dom.js";
import { clock } from "./format.js";
import { card, empty, when } from "./widgets.js";

const LINES_KEPT = 1000;

export class Log {
  /** @type {{at: Time, text: string, number: number}[]} */
  #lines = [];
  /** @type {number | null} */
  #after = null;

  /** @param {string} instance */
  async refresh(instance) {
    const { lines, next } = await get("logs", { instance, after: this.#after });
    const numbered = lines.map((line, i) => ({ ...line, number: next - lines.length + i }));
    this.#lines = [...this.#lines, ...numbered].slice(-LINES_KEPT);
    this.#after = next;
  }

  draw() {
    const lines = this.#lines.map(({ at, text, number }) =>
      h("div", { key: number }, when(at, clock), " ", h("span", null, text)),
    );
    const props = { tabindex: 0, role: "group", "aria-label": "Log lines" };
    return card(
      "Log",
      null,
      lines.length ? h("div.log", props, h("div", null, lines)) : empty("Nothing has been logged."),
    );
  }
}
