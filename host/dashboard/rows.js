// One row of the timeline: an operation with its bar and details, or an event.

import { h } from "./dom.js";
import { clock, duration, excerpt, local, number, size, words } from "./format.js";
import { payloadIn, payloadView } from "./payload.js";
import { badge, facts, toInstance, toneOf, when } from "./widgets.js";

/** @typedef {import("./journal.js").Entry} Entry */
/** @typedef {{from: number, to: number, over: boolean}} Span The time that bars are drawn in. */

/** @type {Record<string, (detail: string) => string>} */
const EVENTS = {
  loaded: (machine) => `Activated on ${machine}`,
  pinned: (machine) => `Pinned to ${machine}`,
  moved: () => "Moved to the configured address",
  continued: () => "Started over, with an empty journal",
  handed_over: (detail) => `Handed its key and unread messages to ${detail}`,
  took_over: (detail) => `Took over the key and unread messages of ${detail}`,
  crashed: (reason) => `Crashed: ${reason}`,
  cut_off: (reason) => `Cut off: ${reason}`,
  lock_kept: (reason) => `Its lock has expired, and is kept: ${reason}`,
  suspended: (reason) => `Suspended: ${reason}`,
};

/** @type {Record<string, string>} */
const EVENT_TONES = { crashed: "bad", cut_off: "warn", suspended: "warn" };

/** @param {Span} span @param {number} began @param {number} ended @param {string} tone */
function bar({ from, to }, began, ended, tone) {
  const part = (/** @type {number} */ ms) =>
    `${Math.min(100, Math.max(0, (100 * ms) / (to - from))).toFixed(2)}%`;
  const style = { "--from": part(began - from), "--length": part(ended - began) };
  return h("span.track", null, h("span.bar", { class: tone, style }));
}

/** @param {Entry} entry */
function summary({ operation, children }) {
  const { kind, tries = 0, attempt, until, ended, message, data, data_size } = operation;
  if (attempt) return [`try ${attempt}`, operation.progress].filter(Boolean).join(" · ");
  const content = data ? excerpt(data, 80) : data_size && size(data_size);
  const parts = [
    tries > 1 && `${number(tries)} tries`,
    kind === "parallel" && `${number(children.length)} branch${children.length === 1 ? "" : "es"}`,
    operation.winner !== undefined && `won by ${operation.winner}`,
    until && !ended && `${kind === "step" ? "next try" : "until"} ${clock(until)}`,
    message ? excerpt(message, 160) : kind !== "parallel" && (operation.instance ?? content),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** @param {Entry} entry */
function details({ operation }) {
  const { began, ended, until, status, message, instance, data_size } = operation;
  const about = facts({
    Began: when(began ?? null, local),
    Ended: when(ended ?? null, local),
    Timer: when(until ?? null, local),
    Tries: operation.tries,
    Progress: operation.progress,
    Key: operation.key,
    Arguments: operation.arguments,
    "Arguments and output": operation.secret ? "secret" : null,
    "Exit status": status,
    Sender: operation.sender,
    Instance: instance && toInstance(instance),
  });
  return h(
    "div.details",
    null,
    message && h("pre.message", null, message),
    about,
    data_size ? payloadView(operation.name || "data", payloadIn(operation, "data")) : null,
  );
}

/**
 * @param {Entry} entry
 * @param {Span} span
 * @param {{open: boolean, toggle: (event: Event) => void, path: boolean}} options
 */
export function operationRow(entry, span, { open, toggle, path }) {
  const { kind, began, ended } = entry.operation;
  // The journal of a terminated instance stays as it was at that moment.
  const left = span.over && ["running", "waiting"].includes(entry.operation.state);
  const state = left ? "cut_off" : entry.operation.state;
  const start = began ? Date.parse(began) : span.from;
  // Nobody knows how long a try ran before it was cut off.
  const untimed = entry.operation.state === "cut_off";
  const end = ended ? Date.parse(ended) : untimed ? start : span.to;
  const above = path ? entry.operation.path.map((name) => `${name} / `).join("") : "";
  return [
    h(
      "button.row",
      { type: "button", "aria-expanded": open, onclick: toggle },
      h(
        "span.what",
        null,
        h("span.title", null, h("span.kind", null, kind, " ", above), excerpt(entry.title, 120)),
        h("span.summary", null, summary(entry)),
      ),
      badge(state),
      bar(span, start, end, toneOf(state)),
      h("span.took", null, !untimed && duration(end - start)),
    ),
    open && entry.children.length === 0 && details(entry),
  ];
}

/** @param {InstanceEvent} event @param {Span} span */
export function eventRow({ at, event, detail }, span) {
  const command = `Command: ${words(event)}${detail ? `, by ${detail}` : ""}`;
  const text = EVENTS[event]?.(detail ?? "") ?? command;
  const tone = EVENT_TONES[event] ?? "quiet";
  return h(
    "div.row.event",
    { class: tone },
    h("span.what", { title: excerpt(text, 2000) }, excerpt(text, 240)),
    when(at, clock),
    bar(span, Date.parse(at), Date.parse(at), tone),
  );
}
