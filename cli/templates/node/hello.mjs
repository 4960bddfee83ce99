#!/usr/bin/env node
// After a wait or a crash the workflow runs again from the top, and each operation that has been
// made before gives its recorded answer. So put whatever has an effect, or may differ, in a step.
import { serve, workflow } from "rouse";

const hello = workflow("hello", async (ctx, name) => {
  const since = await ctx.step("note-time", () => new Date().toTimeString().slice(0, 8), {
    retries: 3,
  });

  // No process needs to exist while this waits.
  const greeting = await ctx.receive("greeting", { timeout: "3d" });

  return `${greeting}, ${name}! Waiting since ${since}.`;
});

await serve([hello]);
