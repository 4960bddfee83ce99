// A handle of the protocol: one function of the workflow, and the operations that it has open.
import { check, type Listener, type Reply, type Request } from "./connection";
import { describe, ReplayError } from "./errors";
import { Overlap, type Turn } from "./overlap";
import type { Payload } from "./payload";
import type { Run } from "./run";

/** Code that calls this often after a misuse is ignoring what it is told. */
const MOST_CALLS_AFTER_MISUSE = 100;

export interface Operation<T> {
  request: Request;
  payload?: Payload;
  obey?: Listener;
  /** Turns the last reply into a value, or throws. */
  read: (reply: Reply, payload: Buffer) => T;
}

interface Open {
  readonly request: Request;
  readonly promise: Promise<unknown>;
  /** The connection's count of writes when it was queued. */
  readonly writes: number;
  turn?: Turn;
}

export type Outcome = { value: unknown } | { error: unknown };

/** The fields of the `end` or `finish` that reports it. */
export function verdict(outcome: Outcome): { status: number } {
  return "error" in outcome ? describe(outcome.error) : { status: 0 };
}

/** Code that is not to go on awaits this, so that neither `catch` nor `finally` runs. */
export function never<T>(): Promise<T> {
  return new Promise(() => undefined);
}

function nameOf(request: Request): string {
  return typeof request.name === "string" ? request.name : "";
}

function wording(request: Request): string {
  return nameOf(request) ? `${request.op} "${nameOf(request)}"` : request.op;
}

export class Place {
  /** Whether the code that is running here has run before. */
  replaying: boolean;
  ended = false;

  readonly handle: number | undefined;
  private readonly open = new Set<Open>();
  private overlap: Overlap | undefined;
  /** Promise.all does not wait for the rest after a failure, so they may be left open. */
  private overlapFailed = false;
  private misuse: ReplayError | undefined;
  private callsAfterMisuse = 0;

  /** @param cue The directive that asked for it, or the `run` push. */
  constructor(
    readonly run: Run,
    cue: Reply,
    private readonly onEnd: (outcome: Outcome) => void,
  ) {
    this.handle = cue.handle;
    this.replaying = cue.replaying === true;
  }

  async execute(code: () => unknown): Promise<void> {
    try {
      const value = await code();
      const [left] = this.open;
      if (left && !this.overlapFailed)
        this.misuse ??= new ReplayError(
          `the function returned while ${wording(left.request)} was open. ` +
            "Await every operation, and use ctx.race in place of Promise.race",
        );
      this.end({ value });
    } catch (error) {
      this.end({ error });
    }
  }

  /** `prepare` may throw, as it does for a bad argument. */
  perform<T>(prepare: () => Operation<T>): Promise<T> {
    if (this.run.over) return never();
    let operation: Operation<T>;
    try {
      operation = prepare();
      check(operation.request, "");
    } catch (error) {
      return Promise.reject(error as Error);
    }
    const { request } = operation;
    if (this.ended) {
      const advice = "Each function must use the context that it was given";
      const message = `${wording(request)} came after its context's function had ended. ${advice}`;
      return Promise.reject(new ReplayError(message));
    }
    this.misuse ??= this.admit(request);
    if (!this.misuse) return this.begin(operation);
    if (++this.callsAfterMisuse < MOST_CALLS_AFTER_MISUSE) return Promise.reject(this.misuse);
    this.end({ error: this.misuse });
    return never();
  }

  private end(outcome: Outcome): void {
    if (this.ended || this.run.over) return;
    this.ended = true;
    this.onEnd(this.misuse ? { error: this.misuse } : outcome);
  }

  /** Marks a request that overlaps others as concurrent, or says why it could not replay. */
  private admit(request: Request): ReplayError | undefined {
    const [other] = this.open;
    if (other) {
      if (other.writes !== this.run.connection.writes && !this.overlap?.inTurn)
        return new ReplayError(
          `${wording(request)} began in the middle of ${wording(other.request)}. A step cannot ` +
            "use a context, a scope or branch must use the one that it was given, and " +
            "anything else that is awaited belongs in a step",
        );
      this.overlap ??= new Overlap((error) => (this.misuse ??= error));
      if (!other.request.concurrent) {
        other.request.concurrent = true;
        other.turn = this.overlap.turn;
        this.overlap.watch(other.promise);
      }
      request.concurrent = true;
    }
    if (!this.overlap || this.overlap.use(nameOf(request))) return undefined;
    return new ReplayError(
      `${wording(request)} and another operation ${nameOf(request) ? "of that name" : "without a name"} ` +
        "are in functions that overlap, so they could swap answers on replay. " +
        "Use ctx.parallel or ctx.each, or give each step a name of its own",
    );
  }

  private begin<T>({ request, payload = "", obey, read }: Operation<T>): Promise<T> {
    const { run } = this;
    let resolve: (value: T) => void;
    let reject: (error: unknown) => void;
    const promise = new Promise<T>((...settlers) => ([resolve, reject] = settlers));
    const open: Open = { request, promise, writes: run.connection.writes };
    this.open.add(open);
    if (request.concurrent && this.overlap) {
      open.turn = this.overlap.turn;
      this.overlap.watch(promise);
    }

    const answer = (reply: Reply, data: Buffer): void => {
      this.open.delete(open);
      if (this.ended || run.over) return;
      this.replaying = reply.replaying === true;
      try {
        resolve(read(reply, data));
      } catch (error) {
        if (open.turn) this.overlapFailed = true;
        if (reply.stop) this.end({ error });
        else reject(error);
      }
    };
    request.handle = this.handle;
    run.ask(request, payload, (reply, data) => {
      if (reply.do) obey?.(reply, data);
      else if (open.turn) this.overlap?.takeTurn(open.turn, answer.bind(null, reply, data));
      else answer(reply, data);
    });
    return promise;
  }
}
