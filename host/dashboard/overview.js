// The first page: what is wrong, the services, and the instances that need somebody.

import { machineActions, serviceActions } from "./actions.js";
import { get, refusal } from "./api.js";
import { backlogChart } from "./chart.js";
import { Commands } from "./commands.js";
import { h } from "./dom.js";
import { backlogSize, count, duration, number, program } from "./format.js";
import { instancesLink } from "./links.js";
import { Listing } from "./listing.js";
import { badge, card, empty, heading, link, notice, table, when } from "./widgets.js";

const NEWEST = 5;

/** @param {Service} service */
function workers({ workers }) {
  const running = workers.reduce((sum, worker) => sum + worker.running, 0);
  const title = workers.map((worker) => `pid ${worker.pid}: ${worker.running} running`).join("\n");
  return h(
    "span",
    { title },
    workers.length,
    workers.length > 0 && h("small", null, running ? ` with ${count(running, "run")}` : " idle"),
  );
}

/** @param {Service} service */
function backlog({ runnable, backlog_age: age }) {
  const old = runnable > 0 && age !== null && age >= 1;
  return [backlogSize(runnable), old && h("small", null, ` oldest ${duration(age * 1000, 1)}`)];
}

/** @param {Status} status */
function problems({ services, unresolved }) {
  const troubled = services.map(({ type, state, reason, notes }) => {
    const failed = state === "failed";
    const title = `${type} ${failed ? "has failed" : "cannot start a worker"}`;
    return [
      reason && notice(failed ? "bad" : "warn", title, reason),
      notes.map((note) => notice("quiet", type, note)),
    ];
  });
  const stranded = unresolved.map(({ address, reason }) =>
    notice("warn", `Instances of ${address.type} at ${program(address)} cannot run here`, reason),
  );
  return [troubled, stranded];
}

/** Only where several share the store. @param {Machine[]} machines */
function fleet(machines) {
  const all = table("Machines", machines, ({ machine }) => machine, {
    Machine: ({ machine }) => machine,
    State: ({ state }) => badge(state),
    Workers: ({ workers }) => number(workers),
    Runs: ({ running }) => number(running),
    Version: ({ version }) => version,
    Started: ({ started }) => when(started),
    Seen: ({ seen }) => when(seen),
  });
  return machines.length > 1 && card("Machines", null, all);
}

/** @param {Listing} listing */
function attention(listing) {
  const all = link(instancesLink(listing.filter), `${number(listing.count ?? 0)} in all`);
  const aside = [listing.offer(), listing.count !== null && all];
  return Boolean(listing.page?.instances.length) && card(listing.name, aside, listing.draw());
}

/** @implements {Page} */
export class OverviewPage {
  title = "Overview";
  /** @type {Replies["backlog"] | null} */
  #backlog = null;
  /** @type {Machine[]} */
  #machines = [];
  #commands = new Commands();
  #listings = [
    new Listing("Suspended", { status: "suspended" }, { limit: NEWEST }),
    new Listing("Failed", { status: "failed" }, { limit: NEWEST }),
  ];

  async refresh() {
    this.#backlog = await get("backlog");
    for (const listing of this.#listings) await listing.refresh();
    try {
      this.#machines = (await get("machines")).machines;
    } catch (error) {
      // They are for administrators, and the rest of the page is not.
      if (refusal(error).code !== "denied") throw error;
    }
  }

  /** @param {Service[]} services */
  #services(services) {
    const history = this.#backlog;
    if (!services.length) return empty("No service is configured.");
    return table("Services", services, ({ type }) => type, {
      Service: ({ type }) => link(instancesLink({ type }), type),
      State: ({ state }) => badge(state),
      Workers: workers,
      Activations: ({ activations }) => number(activations),
      Backlog: backlog,
      "Last hour": ({ type }) => history && backlogChart(history, type),
      Actions: (service) => this.#commands.buttons(serviceActions(service)),
    });
  }

  /** @param {Status} status */
  draw(status) {
    const calm = this.#listings.every(({ count }) => count === 0);
    const about = h("p.trail", null, `Rouse ${status.version}, on ${status.store}`);
    return [
      h(
        "div.spread",
        null,
        h("div.masthead", null, heading(status.machine), about),
        this.#commands.buttons(machineActions(status)),
      ),
      this.#commands.outcome(),
      problems(status),
      card("Services", null, this.#services(status.services)),
      this.#listings.map(attention),
      calm && empty("No instance is suspended, and none has failed."),
      fleet(this.#machines),
    ];
  }
}
