// An instance's journal as a tree, kept up to date by reading only what can have changed.

import { get } from "./api.js";

/**
 * @typedef {object} Entry
 * @property {Operation} operation
 * @property {Entry[]} children
 * @property {string} title Its name; for a branch of a list, also its item.
 * @property {number} weight How much it, or the worst inside it, needs looking at.
 */

/** @type {Record<string, number>} */
const WEIGHTS = {
  interrupted: 1,
  waiting: 2,
  running: 3,
  cut_off: 4,
  timed_out: 4,
  failed: 4,
  in_doubt: 5,
};

/** @param {Iterable<Operation>} operations In the order of their numbers; those with none last. */
function grow(operations) {
  /** @type {Map<number | string, Entry>} */
  const entries = new Map();
  /** @type {Entry[]} */
  const roots = [];
  for (const operation of operations) {
    const weight = WEIGHTS[operation.state] ?? 0;
    const entry = { operation, children: [], title: operation.name, weight };
    entries.set(operation.number ?? operation.key ?? "", entry);
    (entries.get(operation.parent ?? 0)?.children ?? roots).push(entry);
  }
  const all = [...entries.values()];
  for (const entry of all.toReversed()) {
    const { kind, data } = entry.operation;
    const items = kind === "parallel" && data ? data.split("\n").slice(0, -1) : [];
    entry.children.forEach((child, index) => {
      entry.weight = Math.max(entry.weight, child.weight);
      const item = child.operation.kind === "branch" && items[index];
      if (item) child.title += ` (${item})`;
    });
  }
  return { roots, all };
}

export class Journal {
  /** @type {Entry[]} */
  roots = [];
  /** @type {Entry[]} */
  all = [];
  /** @type {InstanceEvent[]} */
  events = [];
  /** Whether it has been read to its end. */
  whole = false;
  /** Those that have a record. @type {(Operation & {number: number})[]} */
  #operations = [];
  #life = "";

  /**
   * A completed operation stays as it is. Any other may change, a failed one through a retry.
   * @param {number} from
   * @returns {number} The `after` of the next page that is worth reading.
   */
  #skipSettled(from) {
    const open = this.#operations.find(
      ({ number, state }) => number > from && state !== "completed",
    );
    return open ? open.number - 1 : Math.max(from, this.#operations.at(-1)?.number ?? 0);
  }

  /**
   * @param {Shown} shown
   * @param {(count: number) => boolean} progress Told how much is known. False stops the reading.
   * @returns {Promise<boolean>} Whether it is up to date.
   */
  async refresh({ id, created }, progress) {
    const { events = [] } = await get("history", { instance: id, limit: 1 });
    // An id that is used again, and `continue`, begin a new journal.
    const life = `${created} ${events.findLast(({ event }) => event === "continued")?.at ?? ""}`;
    if (life !== this.#life) this.#operations = [];
    this.#life = life;

    /** @type {number | null} */
    let from = 0;
    /** @type {Operation[]} */
    let unrecorded = [];
    while (from !== null) {
      const after = this.#skipSettled(from);
      /** @type {Replies["history"]} */
      const { operations, next } = await get("history", { instance: id, after });
      unrecorded = operations.filter(({ number }) => number === null);
      const recorded = operations.flatMap(({ number, ...rest }) =>
        number === null ? [] : [{ number, ...rest }],
      );
      this.#operations = this.#operations
        .filter(({ number }) => number <= after)
        .concat(recorded, next === null ? [] : this.#operations.filter((o) => o.number > next));
      from = next;
      if (!progress(this.#operations.length)) return false;
    }
    Object.assign(this, grow([...this.#operations, ...unrecorded]), { events, whole: true });
    return true;
  }
}
