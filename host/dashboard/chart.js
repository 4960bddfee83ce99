// A service's backlog over time.

import { h } from "./dom.js";
import { backlogSize, duration } from "./format.js";

const HEIGHT = 100;

/** @param {Replies["backlog"]} backlog @param {string} type */
export function backlogChart({ period, length, types }, type) {
  const values = Object.hasOwn(types, type) ? (types[type] ?? []) : [];
  const peak = Math.max(0, ...values);
  const steps = values.map((value) => `V${(HEIGHT * (1 - value / (peak || 1))).toFixed(1)}h1`);
  const line = `M0 ${HEIGHT}${steps.join("") || `H${length}`}`;
  const label = `A peak of ${backlogSize(peak)} in the last ${duration(period * length * 1000)}`;
  const frame = { viewBox: `0 0 ${length} ${HEIGHT}`, preserveAspectRatio: "none" };
  return h(
    "span.chart",
    { role: "img", "aria-label": label, title: label, class: peak ? "busy" : "quiet" },
    h("svg", frame, h("path.area", { d: `${line}V${HEIGHT}z` }), h("path.line", { d: line })),
    h("small", null, peak > 0 && `peak ${backlogSize(peak)}`),
  );
}
