// An instance's variables. A value is read only while it is open, as it may be large.

import { variable } from "./api.js";
import { h } from "./dom.js";
import { refresh } from "./live.js";
import { payloadOf, payloadView } from "./payload.js";
import { card, empty } from "./widgets.js";

export class Variables {
  /** Those that are open. @type {Map<string, {updated?: Time, payload?: Payload}>} */
  #values = new Map();

  /** @param {Shown} shown */
  async refresh({ id, updated, variables }) {
    for (const [name, value] of this.#values) {
      if (value.updated === updated || !variables.includes(name)) continue;
      value.payload = payloadOf(await variable(id, name));
      value.updated = updated;
    }
  }

  /** @param {string} id @param {string} name */
  #one(id, name) {
    const ontoggle = (/** @type {ToggleEvent} */ event) => {
      if (event.newState === "open") this.#values.set(name, {});
      else this.#values.delete(name);
      void refresh();
    };
    const payload = this.#values.get(name)?.payload;
    const whole = () => variable(id, name);
    return h(
      "details",
      { key: name, ontoggle },
      h("summary", null, name),
      payload ? payloadView(name, payload, whole) : empty("Reading…"),
    );
  }

  /** @param {Shown} shown */
  draw({ id, variables, variable_count }) {
    const all = variables.map((name) => this.#one(id, name));
    if (variable_count > all.length)
      all.push(h("p", null, `And ${variable_count - all.length} more`));
    return all.length > 0 && card("Variables", null, all);
  }
}
