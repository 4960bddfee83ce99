// The page of schedules: when each fires next, and how its last firing went.

import { get } from "./api.js";
import { h } from "./dom.js";
import { local, number } from "./format.js";
import { instanceLink, instancesLink } from "./links.js";
import { badge, empty, heading, link, table, when } from "./widgets.js";

/** @param {Schedule[]} schedules */
function scheduleTable(schedules) {
  return table("Schedules", schedules, ({ type, name }) => `${type}\n${name}`, {
    Schedule: ({ name }) => name,
    "Last run": ({ last_instance: id, last_status: status, outcomes: [last] }) =>
      id && status
        ? link(instanceLink(id), badge(status))
        : h("small", null, last?.status ?? "none"),
    Type: ({ type }) => link(instancesLink({ type }), type),
    Rule: ({ cron, timezone }) => [h("code", null, cron), " ", h("small", null, timezone)],
    Next: ({ cron, paused, next: [next] }) => {
      if (paused) return "paused";
      if (next) return [when(next), " ", h("small", null, local(next))];
      return cron.trim().toLowerCase() === "@reboot" ? "at boot" : "never";
    },
    "Last due": ({ last_due }) => when(last_due) ?? "never",
    "Last success": ({ last_success }) => when(last_success) ?? "never",
    Skipped: ({ skipped }) => number(skipped),
  });
}

/** @implements {Page} */
export class SchedulesPage {
  title = "Schedules";
  /** @type {Schedule[] | null} */
  #schedules = null;
  #more = false;

  async refresh() {
    const page = await get("schedules");
    this.#schedules = page.schedules;
    this.#more = page.next !== null;
  }

  draw() {
    const schedules = this.#schedules;
    const none = empty(schedules ? "No service has a schedule." : "Loading…");
    return [
      heading("Schedules"),
      h("section.card", null, schedules?.length ? scheduleTable(schedules) : none),
      this.#more &&
        h("p", null, "There are more, which ", h("code", null, "rouse schedules"), " lists."),
    ];
  }
}
