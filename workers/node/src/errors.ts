// What the library throws, and how a thrown value is put to the daemon.
import { inspect } from "node:util";
import { className } from "./changes";

/** Exit statuses, by the protocol's names for errors. */
const STATUSES: Record<string, number> = {
  invalid: 2,
  limit: 2,
  protocol: 2,
  unavailable: 3,
  not_found: 4,
  conflict: 5,
  locked: 5,
  denied: 6,
  timeout: 124,
  interrupted: 125,
};

/** The daemon keeps the end of a longer reason, but a stack begins with what matters. */
const REASON_BYTES = 2000;

/** Of the errors inside an `AggregateError`, a reason names this many, each in one short line. */
const MOST_NAMED = 10;
const HEADLINE_CHARACTERS = 160;

/** The failures that instances of the application's own classes stand for. */
const failures = new WeakMap<object, RouseError>();

/** @internal From now on `error` counts as that failure, for `instanceof` and for the daemon. */
export function standFor(error: Error, failure: RouseError): void {
  failures.set(error, failure);
}

function original(thrown: unknown): unknown {
  return failures.get(thrown as object) ?? thrown;
}

export class RouseError extends Error {
  /** @internal */
  static override [Symbol.hasInstance](value: unknown): boolean {
    const usual = Function.prototype[Symbol.hasInstance];
    return usual.call(this, value) || usual.call(this, original(value));
  }

  /** What the `rouse` command would exit with. */
  readonly status: number;

  /** @param code The error's name in the protocol, such as "not_found". */
  constructor(
    readonly code: string,
    message: string,
    options: { status?: number; cause?: unknown } = {},
  ) {
    super(message, "cause" in options ? { cause: options.cause } : undefined);
    this.name = new.target.name;
    const { status = STATUSES[code] ?? 1 } = options;
    this.status = Number.isInteger(status) && status >= 1 && status <= 255 ? status : 1;
  }
}

export interface FailedOptions {
  /** From 1 to 255. */
  status?: number;
  /** The step is not to be tried again. */
  final?: boolean;
  /** A `once` step certainly had no effect, so it is not in doubt. */
  certain?: boolean;
  cause?: unknown;
}

/** A step, branch or child failed. Throw one to say more about a failure of your own. */
export class Failed extends RouseError {
  readonly final: boolean;
  readonly certain: boolean;

  constructor(message: string, options: FailedOptions = {}) {
    super("failed", message, options);
    this.final = options.final ?? false;
    this.certain = options.certain ?? false;
  }
}

/** A question was rejected. `data` is what came with that, as text if it is not JSON. */
export class Rejected extends Failed {
  constructor(
    message: string,
    readonly data: unknown,
  ) {
    super(message);
  }
}

/** This operation's own time has passed. */
export class Timeout extends RouseError {
  constructor(message: string, options?: { cause?: unknown }) {
    super("timeout", message, options);
  }
}

/** A sibling failed, a race was lost, an enclosing scope timed out, or a cancel came. */
export class Interrupted extends RouseError {
  constructor(message: string) {
    super("interrupted", message);
  }
}

/** A use that could get other answers on replay. Its function fails, even if it is caught. */
export class ReplayError extends RouseError {
  constructor(message: string) {
    super("invalid", message);
  }
}

/** @internal How an instance that was called or joined ended without a result. */
interface Ending {
  instance: string;
  status: string;
  reason: string;
}

/** An instance that was waited for did not complete. In a workflow it is a `Failed`'s `cause`. */
export class NotCompleted extends RouseError {
  constructor(
    readonly instance: string,
    code: string,
    readonly reason: string,
  ) {
    super(code, `${instance} ${code === "failed" ? code : `is ${code}`}${reason && `: ${reason}`}`);
  }
}

/** A value does not fit its schema. */
export class Invalid extends RouseError {
  constructor(
    message: string,
    readonly issues: readonly { path: PropertyKey[]; message: string }[],
  ) {
    super("invalid", message);
  }
}

export function invalid(message: string): RouseError {
  return new RouseError("invalid", message);
}

/** Advice goes in a failure's reason. It is not in the message, which a replay must get unchanged. */
const advices = new WeakMap<RouseError, string>();

/** @internal Calls `read`. If the workflow fails on what that throws, the reason has the advice. */
export function advising<T>(read: () => T, advice: () => string): T {
  try {
    return read();
  } catch (error) {
    if (error instanceof RouseError) advices.set(error, advice());
    throw error;
  }
}

/** Errors that repeat the daemon's words, which have the stack of the first failure already. */
const relayed = new WeakSet();

/** @internal */
export function fromReply(
  reply: { error?: string; message?: string; status?: unknown; cause?: Ending },
  cause: unknown = reply.cause &&
    new NotCompleted(reply.cause.instance, reply.cause.status, reply.cause.reason),
): RouseError {
  const { error: code = "protocol", message = code } = reply;
  const options = cause === undefined ? {} : { cause };
  let error: RouseError;
  if (code === "failed") error = new Failed(message, { ...options, status: Number(reply.status) });
  else if (code === "timeout") error = new Timeout(message, options);
  else if (code === "interrupted") error = new Interrupted(message);
  else error = new RouseError(code, message);
  relayed.add(error);
  return error;
}

function isOwnFrame(line: string): boolean {
  return /^\s+at /.test(line) && (line.includes(__dirname) || /[ (]node:internal\//.test(line));
}

/** @internal A class that sets no `name` inherits "Error", and goes by its own name instead. */
export function errorName(thrown: unknown): string {
  const { name } = Object(thrown) as { name?: unknown };
  if (typeof name !== "string") return "Error";
  const inherited = name === "Error" && thrown instanceof Error && !Object.hasOwn(thrown, "name");
  return (inherited && className(thrown)) || name;
}

/** @internal What was thrown, in one line. */
export function headline(thrown: unknown): string {
  let text: string;
  if (!(thrown instanceof Error))
    text = typeof thrown === "string" ? thrown : inspect(thrown, { breakLength: Infinity });
  else text = relayed.has(thrown) ? thrown.message : `${errorName(thrown)}: ${thrown.message}`;
  return text.slice(0, HEADLINE_CHARACTERS).split("\n", 1)[0] ?? "";
}

function innerErrors(error: Error): string {
  const { errors } = error as { errors?: unknown };
  if (!Array.isArray(errors) || errors.length === 0) return "";
  const named = errors.slice(0, MOST_NAMED).map(headline);
  if (errors.length > MOST_NAMED) named.push(`and ${errors.length - MOST_NAMED} more`);
  return ` (${named.join("; ")})`;
}

function stackOf(thrown: unknown, depth = 0): string {
  // An error from another realm, such as a test runner's, is also shown whole by `inspect`.
  if (!(thrown instanceof Error)) return typeof thrown === "string" ? thrown : inspect(thrown);
  const stack = typeof thrown.stack === "string" ? thrown.stack : "";
  const lines = stack.split("\n").filter((line) => !isOwnFrame(line));
  const name = errorName(thrown);
  // A stack is written when the error is made, so it lacks a name or message that came later.
  if (!stack.startsWith(name) || !stack.includes(thrown.message)) {
    const heading = lines.findIndex((line) => /^\s+at /.test(line));
    lines.splice(0, heading < 0 ? lines.length : heading, `${name}: ${thrown.message}`);
  }
  const [first = "", ...rest] = lines;
  const text = [first + innerErrors(thrown), ...rest].join("\n");
  if (thrown.cause === undefined || depth > 3) return text;
  return `${text}\ncaused by ${stackOf(thrown.cause, depth + 1)}`;
}

function textOf(thrown: unknown): string {
  try {
    return stackOf(thrown);
  } catch {
    return "something was thrown that cannot be read";
  }
}

/** @internal The text without what a header cannot hold, cut to the daemon's limit. */
export function brief(text: string): string {
  const bytes = Buffer.from(text.slice(0, REASON_BYTES + 1).replaceAll("\0", "\\0"));
  return bytes.length > REASON_BYTES
    ? `${bytes.toString("utf8", 0, REASON_BYTES - 6)}...`
    : bytes.toString();
}

/** The advice goes before any stack. As the last line, the daemon would take it for the error. */
function withAdvice(text: string, advice: string): string {
  return text.replace(/\.?(?=\n {4}at |$)/, () => `. ${advice}`);
}

/** @internal The fields of an `end` or `finish` for code that threw. */
export function describe(given: unknown): { status: number; message: string; own: boolean } {
  const thrown = original(given);
  const known = thrown instanceof RouseError;
  const own = !known || !relayed.has(thrown);
  const text = known && !own ? thrown.message : textOf(thrown);
  const advice = known && advices.get(thrown);
  const message = brief(advice ? withAdvice(text, advice) : text);
  return { status: known ? thrown.status : 1, message, own };
}
