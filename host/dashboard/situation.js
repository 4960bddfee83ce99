// Instances at a glance: a sentence on what one is doing, and a table of them.

import { h } from "./dom.js";
import { duration, excerpt, relative } from "./format.js";
import { badge, table, toInstance, when } from "./widgets.js";

/** @param {Instance} instance */
function activity({ status, created, finished, owner, waiting_for, next_timer, held_by_cap }) {
  if (finished) return `Took ${duration(Date.parse(finished) - Date.parse(created))}`;
  if (held_by_cap) return `Queued behind its service's ${held_by_cap}`;
  if (status === "executing") return owner ? `Running on ${owner.machine}` : "Waiting for a worker";
  const timer = next_timer && `next timer ${relative(next_timer)}`;
  if (waiting_for.length)
    return `Waiting for ${waiting_for.join(", ")}${timer ? `; ${timer}` : ""}`;
  return timer ? `Waiting; ${timer}` : "Waiting";
}

/** For one that has no `reason`. @param {Instance} instance */
export function situation(instance) {
  return activity(instance) + (instance.pending ? `; a ${instance.pending} is pending` : "");
}

/** @param {string} name @param {Instance[]} instances */
export function instanceTable(name, instances) {
  return table(name, instances, ({ id }) => id, {
    Instance: ({ id }) => toInstance(id),
    Status: ({ status }) => badge(status),
    Type: ({ type }) => type,
    Detail: (instance) => [
      h("span.clamp", null, instance.reason ? excerpt(instance.reason, 200) : situation(instance)),
      Object.entries(instance.labels)
        .slice(0, 4)
        .map(([label, value]) => h("span.chip", null, excerpt(`${label}=${value}`, 40))),
    ],
    Updated: ({ updated }) => when(updated),
  });
}
