// One page of instances, newest first, which holds still while somebody is reading it.

import { get, tally } from "./api.js";
import { h } from "./dom.js";
import { live } from "./live.js";
import { instanceTable } from "./situation.js";
import { button } from "./widgets.js";

const POINTING_MS = 3000;
/** Counting costs more than listing, so the count of a page that has not changed is kept this long. */
const RECOUNT_MS = 10_000;
/** A slow search takes the store from its work, so it rests this many times as long as it took. */
const REST_FACTOR = 10;
const LONGEST_REST_MS = 10_000;

export class Listing {
  /** @type {Replies["list"] | null} */
  page = null;
  /** Of all that match. @type {number | null} */
  count = null;
  /** A page with other rows than those that are held. @type {Replies["list"] | null} */
  #newer = null;
  #restUntil = 0;
  #counted = { at: 0, ids: "" };
  #pointed = { at: 0, element: /** @type {Element | null} */ (null) };

  /** @param {string} name @param {Fields} filter @param {Fields} paging */
  constructor(name, filter, paging) {
    this.name = name;
    this.filter = filter;
    this.paging = paging;
  }

  #inUse() {
    const selection = getSelection();
    const selected = selection?.isCollapsed ? null : selection?.anchorNode?.parentElement;
    const pointed = Date.now() - this.#pointed.at < POINTING_MS ? this.#pointed.element : null;
    return [document.activeElement, selected, pointed].some(
      (element) => element?.closest("table")?.getAttribute("aria-label") === this.name,
    );
  }

  async refresh() {
    const began = performance.now();
    if (began < this.#restUntil && this.count !== null) return;
    const page = await get("list", { ...this.filter, ...this.paging, newest: true });
    this.#restUntil = began + Math.min(REST_FACTOR * (performance.now() - began), LONGEST_REST_MS);
    const idsOf = (/** @type {Replies["list"]} */ { instances }) =>
      instances.map(({ id }) => id).join("\n");
    const ids = idsOf(page);
    if (this.page && idsOf(this.page) !== ids && this.#inUse()) {
      const fresh = new Map(page.instances.map((instance) => [instance.id, instance]));
      this.page.instances = this.page.instances.map((held) => fresh.get(held.id) ?? held);
      this.#newer = page;
    } else {
      this.page = page;
      this.#newer = null;
    }

    if (ids === this.#counted.ids && Date.now() - this.#counted.at < RECOUNT_MS) return;
    if (this.count === null) live.redraw();
    const all = page.next === null && !this.paging.after;
    this.count = all ? page.instances.length : await tally(this.filter);
    this.#counted = { at: Date.now(), ids };
  }

  /** Offers the rows that are being held back, if any. */
  offer() {
    const release = () => {
      this.page = this.#newer;
      this.#newer = null;
      live.redraw();
    };
    return this.#newer && button("The list has changed: update", release, { class: "plain" });
  }

  draw() {
    const onpointermove = (/** @type {PointerEvent} */ event) => {
      this.#pointed = { at: Date.now(), element: /** @type {Element} */ (event.target) };
    };
    return h(
      "div.listing",
      { onpointermove },
      instanceTable(this.name, this.page?.instances ?? []),
    );
  }
}
