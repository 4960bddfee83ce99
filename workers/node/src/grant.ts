// The first try of a step, which the daemon has sent ahead of the request for it.
import type { Grant, Reply, Request } from "./connection";

const NOT_OPTIONS = new Set("op id token handle name notify undo digest preview".split(" "));
const NONE: Record<string, unknown> = {};

function fits(grant: Grant, request: Request): boolean {
  if (request.op !== "step" || request.name !== grant[0]) return false;
  const options = grant[7]?.options ?? NONE;
  for (const key in request)
    if ((request[key] ?? undefined) !== options[key] && !NOT_OPTIONS.has(key)) return false;
  for (const key in options) if (request[key] !== options[key]) return false;
  return true;
}

/** If the grant is for this request and has not lapsed, marks the request and gives the directive. */
export function takeGrant(grant: Grant, request: Request): Reply | undefined {
  if (!fits(grant, request)) return undefined;
  const [, since, until, handle, key, now, place, rest] = grant;
  const [seconds, nanoseconds] = process.hrtime();
  const time = seconds * 1000 + nanoseconds / 1e6;
  if (time < since || time >= until) return undefined;
  request.granted = true;
  const { traceparent, tracestate } = rest ?? {};
  return { do: "try", attempt: 1, handle, key, now, place, traceparent, tracestate };
}
