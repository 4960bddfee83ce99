// Values to payloads and back. JSON would drop or bend some values in silence; they are refused.
import { invalid, RouseError } from "./errors";

/** A value as it comes back from JSON: a `Date` is a string, for one. */
export type Recorded<T> = T extends Uint8Array
  ? Buffer
  : T extends { toJSON(): infer Json }
    ? Json
    : T extends object
      ? { [Key in keyof T]: Recorded<T[Key]> }
      : T;

/** @internal */
export type Payload = string | Uint8Array;

const PAYLOAD_BYTES = 16 << 20;

/** The path to the first part of `value` that JSON would lose, and what that part is. */
function loss(value: unknown): string | undefined {
  if (typeof value === "number") return Number.isFinite(value) ? undefined : ` is ${value}`;
  if (typeof value === "function" || typeof value === "symbol" || typeof value === "bigint")
    return typeof value === "bigint" && "toJSON" in BigInt.prototype
      ? undefined
      : ` is a ${typeof value}`;
  if (typeof value !== "object" || value === null) return undefined;
  if (value instanceof Uint8Array) return " is bytes, which can only be a whole payload";
  if ("toJSON" in value) return undefined;

  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (kind !== "Object" && kind !== "Array") return ` is of type ${kind}`;
  for (const key in value) {
    const found = loss((value as Record<string, unknown>)[key]);
    if (found) return `${kind === "Array" ? `[${key}]` : `.${key}`}${found}`;
  }
  return undefined;
}

/** @internal `what` names the value for an error. `undefined` is the empty payload. */
export function toJson(value: unknown, what: string): string {
  let problem: string;
  try {
    const found = loss(value);
    if (!found) return value === undefined ? "" : JSON.stringify(value);
    problem = `value${found}`;
  } catch (error) {
    problem = error instanceof RangeError ? "it contains itself, or is too large" : String(error);
  }
  throw invalid(`${what} cannot be serialized as JSON: ${problem}`);
}

/** @internal Bytes go as they are, copied because they are written later; all else as JSON. */
export function encode(value: unknown, what: string): Payload {
  const payload = value instanceof Uint8Array ? Buffer.from(value) : toJson(value, what);
  if (payload.length > PAYLOAD_BYTES / 3 && Buffer.byteLength(payload) > PAYLOAD_BYTES)
    throw new RouseError("limit", `${what} is larger than the limit of 16 MiB`);
  return payload;
}

function roundedInteger(json: string): string | undefined {
  if (!/\d{16}/.test(json)) return undefined;
  const unquoted = json.replace(/\\./g, "").replace(/"[^"]*"/g, "");
  return unquoted
    .match(/(?<![\d.])\d{16,}(?![\d.eE])/g)
    ?.find((digits) => String(Number(digits)) !== digits);
}

const utf8 = new TextDecoder("utf-8", { fatal: true });

/** @internal */
export function decode(payload: Buffer, bytes: boolean | undefined, what: string): unknown {
  if (bytes) return Buffer.from(payload);
  if (payload.length === 0) return undefined;
  let problem: string;
  try {
    const json = utf8.decode(payload);
    const value: unknown = JSON.parse(json);
    const rounded = roundedInteger(json);
    if (!rounded) return value;
    problem = `has the number ${rounded.slice(0, 40)}, which JavaScript would round`;
  } catch {
    // The parser's own words differ between versions of Node, and a replay must get the same.
    problem = `is not JSON: it begins ${JSON.stringify(payload.toString("utf8", 0, 40))}`;
  }
  throw invalid(`${what} ${problem}. Quote it as a JSON string, or read it with { bytes: true }`);
}
