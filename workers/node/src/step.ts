// A step: its request, and each try of its code.
import type { Reply } from "./connection";
import type { Context } from "./context";
import { type Duration, milliseconds } from "./duration";
import {
  brief,
  describe,
  Failed,
  fromReply,
  Interrupted,
  invalid,
  ReplayError,
  Timeout,
} from "./errors";
import { type Logger, logger } from "./log";
import { known } from "./options";
import { decode, encode, type Payload, type Recorded } from "./payload";
import type { Operation } from "./place";
import type { Run } from "./run";

/** What a step's function is given. */
export interface Step {
  /** For idempotency: the same on every try, and after a crash. */
  readonly key: string;
  /** From 1. */
  readonly attempt: number;
  /** When this try began, by the daemon's clock, which a test may have moved on. */
  readonly began: number;
  /** Aborts on the step's `timeout`, on an interruption, and when the run is ended. */
  readonly signal: AbortSignal;
  readonly log: Logger;
}

export interface StepOptions<T = unknown> {
  /** Further tries after a failure, with durable back-off. */
  retries?: number;
  backoff?: Duration;
  maxBackoff?: Duration;
  /** Tries at this interval until it succeeds, or until `giveUpAfter`. */
  every?: Duration;
  giveUpAfter?: Duration;
  /** Aborts each try's signal after this long. */
  timeout?: Duration;
  /** Never runs twice: a failure that is not certain suspends the instance. */
  once?: boolean;
  /** Text that must be the same on replay. */
  arguments?: string;
  /** Runs as a scope if what encloses the step fails. */
  undo?: (ctx: Context, output: Recorded<T>) => unknown;
  /** The function returns bytes. */
  bytes?: boolean;
}

const LONGEST_TIMER = 2 ** 31 - 1;

/** @internal */
export class Try implements Step {
  private controller: AbortController | undefined;

  constructor(
    private readonly run: Run,
    readonly key: string,
    readonly attempt: number,
    readonly began: number,
  ) {}

  // These two are made on demand, as they cost more than the rest of a step.
  get signal(): AbortSignal {
    return (this.controller ??= new AbortController()).signal;
  }

  get log(): Logger {
    return logger(this.run, () => false);
  }

  abort(reason: Error): void {
    (this.controller ??= new AbortController()).abort(reason);
  }
}

/** A failed try's output, from which the error's `cause` is made, on replay as at first. */
function recordError(thrown: unknown): string {
  const { name, message, code } = Object(thrown) as Record<string, unknown>;
  return JSON.stringify({
    name: typeof name === "string" ? brief(name) : "Error",
    message: typeof message === "string" ? brief(message) : describe(thrown).message,
    code: typeof code === "string" || typeof code === "number" ? code : undefined,
  });
}

function recordedError(output: Buffer): Error | undefined {
  try {
    const error = Object.assign(new Error(), JSON.parse(output.toString()) as object);
    error.stack = String(error);
    return error;
  } catch {
    return undefined;
  }
}

function encodeOutput(value: unknown, what: string, bytes = false): Payload {
  if (value instanceof Uint8Array === bytes) return encode(value, what);
  throw invalid(bytes ? `${what} is not bytes` : `${what} is bytes, which needs { bytes: true }`);
}

/** @internal */
export function stepOperation<T>(
  run: Run,
  name: string,
  code: (step: Step) => unknown,
  options: StepOptions<T>,
  undo: number | undefined,
): Operation<Recorded<T>> {
  const what = `the output of step "${name}"`;
  if (typeof code !== "function") throw invalid(`step "${name}" needs a function to run`);
  const timeout = milliseconds(known("step", options).timeout);
  let current: Try | undefined;

  async function attempt({
    handle,
    key = "",
    attempt = 1,
    now = Date.now(),
  }: Reply): Promise<void> {
    const step = (current = new Try(run, key, attempt, now));
    let late: Timeout | undefined;
    const expire = (): void => {
      step.abort((late = new Timeout(`the try took longer than ${timeout} ms`)));
    };
    const timer =
      timeout === undefined ? undefined : setTimeout(expire, Math.min(timeout, LONGEST_TIMER));
    let returned = false;
    run.tryBegan(step);
    try {
      const value = await code(step);
      returned = true;
      run.tell({ op: "end", handle, status: 0 }, encodeOutput(value, what, options.bytes));
    } catch (thrown) {
      const { final = false, certain = false } = thrown instanceof Failed ? thrown : {};
      // To try again would repeat the step's effects, and mend nothing.
      const retry = !(final || returned || thrown instanceof ReplayError);
      const error = returned ? thrown : (late ?? thrown);
      run.tell({ op: "end", handle, ...describe(error), retry, certain }, recordError(error));
    }
    clearTimeout(timer);
    current = undefined;
    run.tryEnded(step);
  }

  return {
    request: {
      op: "step",
      name,
      notify: true,
      undo,
      once: options.once,
      arguments: options.arguments,
      retries: options.retries,
      backoff: milliseconds(options.backoff),
      max_backoff: milliseconds(options.maxBackoff),
      every: milliseconds(options.every),
      for: milliseconds(options.giveUpAfter),
    },
    obey(directive) {
      if (directive.do === "try") void attempt(directive);
      else if (directive.do === "interrupt")
        current?.abort(new Interrupted(`step "${name}" was interrupted`));
    },
    read(reply, output) {
      if (reply.error) throw fromReply(reply, recordedError(output));
      return decode(output, options.bytes, what) as Recorded<T>;
    },
  };
}
