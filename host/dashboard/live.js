// Keeps the page that is shown up to date, by asking again while the tab can be seen.

import { get, refusal } from "./api.js";
import { now } from "./format.js";

const PERIOD_MS = 1500;

export const live = {
  /** @type {Page | null} */
  page: null,
  /** @type {Status | null} */
  status: null,
  /** Why the last refresh failed. @type {import("./api.js").Refusal | null} */
  trouble: null,
  /** When the last one that did not was made. */
  heard: 0,
  paused: false,
  /** Puts the present state on the screen. */
  redraw: () => {},
};

/** Each page's refresh in flight, and whether it may have missed a change. @type {Map<Page, boolean>} */
const asking = new Map();
let timer = 0;

/** @param {Page} page */
async function ask(page) {
  let trouble = null;
  try {
    const status = get("status").then((reply) => (live.status = reply));
    // Both must be over before the next round begins.
    for (const outcome of await Promise.allSettled([status, page.refresh()]))
      if (outcome.status === "rejected") trouble ??= refusal(outcome.reason);
  } finally {
    if (page === live.page) {
      live.trouble = trouble;
      if (!trouble) live.heard = now();
      live.redraw();
    }
  }
}

function tick() {
  if (!live.paused && !document.hidden && live.trouble?.code !== "unauthorized") void refresh();
}

/** Asks now, also while paused. A page never has two refreshes in flight. */
export async function refresh() {
  const page = live.page;
  if (!page) return;
  const busy = asking.has(page);
  asking.set(page, true);
  if (busy) return;
  try {
    while (asking.get(page) && page === live.page) {
      asking.set(page, false);
      await ask(page);
    }
  } finally {
    asking.delete(page);
    clearTimeout(timer);
    timer = setTimeout(tick, PERIOD_MS);
  }
}

export function togglePause() {
  live.paused = !live.paused;
  live.redraw();
  tick();
}

/** An event handler that makes `change` and shows it. @param {(event: Event) => unknown} change */
export function changing(change) {
  return (/** @type {Event} */ event) => {
    change(event);
    live.redraw();
  };
}

document.addEventListener("visibilitychange", tick);
