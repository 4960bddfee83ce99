#!/usr/bin/env node
// Passes a seeded random value through a step, and says what became of it on each load.
import { isDeepStrictEqual, inspect } from "node:util";
import { serve, workflow } from "rouse";
import { note } from "./tools.mjs";

class Money {
  #cents = 5;
  get cents() {
    return this.#cents;
  }
}
class Point {
  x = 1;
}
class Row extends Array {}

const KEPT = [null, true, 0, -0, 1.5, 1e21, 2 ** 60, 5e-324, "", "é\0\ud800", '"-0"'];
const ODD = [
  ...[undefined, NaN, -Infinity, 1n, Symbol("s"), () => 1, /x/, new Error("e"), Object(1)],
  ...[new Date(0), new Date(NaN), new Map([[1, 2]]), new Set([1]), new URL("file:///a")],
  ...[new Money(), new Point(), Row.of(1), Object.create({ a: 1 }), new Array(2), "a".match(/a/)],
  ...[Buffer.of(1), new Float32Array(1), { [Symbol("key")]: 1 }, { toJSON: () => new Map() }],
  ...[{ toJSON: 1, map: new Map() }, Object.assign(new Array(1), { extra: 1 })],
];

function generate(seed) {
  let state = seed * 7919 + 1;
  const below = (count) => (state = (state * 48271) % 2147483647) % count;
  const pick = (choices) => choices[below(choices.length)];
  // Each seed has at most one odd part, so that no other can raise the warning for it.
  const odd = seed % 3 ? [ODD[seed % ODD.length]] : [];
  const make = (depth) => {
    if (depth === 0) return odd.length > 0 ? odd.pop() : pick(KEPT);
    const parts = Array.from({ length: 1 + below(3) }, () => make(below(depth)));
    const keys = ["a", "__proto__", "7"];
    return below(2) ? parts : Object.fromEntries(parts.map((part, index) => [keys[index], part]));
  };
  return make(below(4));
}

async function flow(ctx, seed) {
  const value = generate(seed);
  const [{ status, value: back, reason }] = await Promise.allSettled([ctx.step("s", () => value)]);
  note(JSON.stringify([seed, inspect(reason?.message ?? back, { depth: null })]));
  await ctx.receive("go");
  if (status === "rejected") return "refused";
  return isDeepStrictEqual(back, value) ? "kept" : "changed";
}

await serve([workflow("flow", flow)]);
