// The end of an instance's log, which follows new lines unless the reader has scrolled up.

import { get } from "./api.js";
import { h } from "./dom.js";
import { clock } from "./format.js";
import { card, empty, when } from "./widgets.js";

const LINES_KEPT = 1000;

export class Log {
  /** @type {(LogLine & {number: number})[]} */
  #lines = [];
  /** @type {number | null} */
  #after = null;
  #cutShort = false;

  /** @param {string} instance */
  async refresh(instance) {
    const { lines, next, dropped } = await get("logs", { instance, after: this.#after });
    const numbered = lines.map((line, i) => ({ ...line, number: next - lines.length + i }));
    this.#cutShort ||= dropped > 0 || this.#lines.length + lines.length > LINES_KEPT;
    this.#lines = [...this.#lines, ...numbered].slice(-LINES_KEPT);
    this.#after = next;
  }

  draw() {
    const lines = this.#lines.map(({ at, text, source, number }) =>
      h(
        "div",
        { key: number },
        when(at, clock),
        " ",
        h("span", null, source && `[${source}] `, text),
      ),
    );
    const props = { tabindex: 0, role: "group", "aria-label": "Log lines" };
    return card(
      "Log",
      this.#cutShort && h("small", null, "Earlier lines are only in the daemon's log."),
      lines.length ? h("div.log", props, h("div", null, lines)) : empty("Nothing has been logged."),
    );
  }
}
