#!/usr/bin/env node
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { serve, workflow } from "rouse";

async function step(n, slow) {
  if (slow && n === 2) {
    writeFileSync("in-step", "\n");
    await sleep(200);
  }
  return { n };
}

const bench = workflow("bench", async (ctx, slow) => {
  const results = [];
  for (const n of [1, 2, 3]) results.push(await ctx.step(`step${n}`, () => step(n, slow)));
  return results;
});

await serve([bench]);
