// Durations and times, in the protocol's whole milliseconds.
import { invalid } from "./errors";

/** Milliseconds, or text as in the config: "250ms", "90 min", "1h30m", "3 days". */
export type Duration = number | string;

/** A `Date`, milliseconds since 1970, or the text that JSON makes of a `Date`. */
export type Time = Date | number | string;

/** Without a zone, a time would depend on the machine that replays it. */
const ZONED_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

const UNITS: [RegExp, number][] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, 86_400_000],
  [/^(w|wks?|weeks?)$/, 604_800_000],
];

const LONE_M = /M(?![a-zA-Z])/;

function parse(text: string): number {
  const term = /(\d+(?:\.\d*)?|\.\d+)\s*([a-z]+)\s*/y;
  let total = 0;
  do {
    const [, count = "", unit = ""] = term.exec(text) ?? [];
    total += Number(count) * (UNITS.find(([names]) => names.test(unit))?.[1] ?? NaN);
  } while (term.lastIndex > 0 && term.lastIndex < text.length);
  return total;
}

/** @internal No duration, and an endless one, are both left out of a request. */
export function milliseconds(duration: Duration | null | undefined): number | undefined {
  if (duration === undefined || duration === null || duration === Infinity) return undefined;
  if (typeof duration === "string" && LONE_M.test(duration))
    throw invalid(`"${duration}" could be minutes or months: write "min", or give days`);
  const text = typeof duration === "string" ? duration.trim().toLowerCase() : undefined;
  if (text === "never" || text === "forever") return undefined;
  const count = Math.round(text === undefined ? Number(duration) : parse(text));
  if (Number.isSafeInteger(count) && count >= 0) return count;
  throw invalid(
    `"${duration}" is not a duration: give a number of milliseconds, or text such as "1h30m"`,
  );
}

/** @internal */
export function sleepLength(duration: Duration): number {
  const count = milliseconds(duration);
  if (count === undefined) throw invalid("a sleep must end. To wait without a limit, use receive");
  return count;
}

/** @internal */
export function timestamp(time: Time | undefined): number | undefined {
  if (time === undefined) return undefined;
  const isText = typeof time === "string" && ZONED_TIME.test(time);
  const count = isText ? Date.parse(time) : Math.round(Number(time));
  if (Number.isSafeInteger(count)) return count;
  throw invalid(
    `"${String(time)}" is not a time: give a Date, milliseconds since 1970, or text such as "2030-01-31T09:00:00Z"`,
  );
}
