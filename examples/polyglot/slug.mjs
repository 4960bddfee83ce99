#!/usr/bin/env node
// Makes a title into the last part of an address.
import { serve, workflow } from "rouse";

const slug = workflow("slug", async (_ctx, title) =>
  (title.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join("-"),
);

await serve([slug]);
