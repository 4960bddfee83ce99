// A handle of the protocol: one function of the workflow, and the operations that it has open.
import { Answer } from "./answer";
import { finishLine, printing } from "./capture";
import { check, type Grant, type Listener, type Reply, type Request } from "./connection";
import { describe, headline, ReplayError } from "./errors";
import { Offer } from "./offer";
import { Overlap, type Turn } from "./overlap";
import type { Audit, Payload } from "./payload";
import type { Run } from "./run";
import type { Soon } from "./schema";
import { noteOrigin } from "./strays";

/** Code that calls this often after a misuse is ignoring what it is told. */
const MOST_CALLS_AFTER_MISUSE = 100;

/** Of the answers that nothing has waited for, a function keeps this many in mind. */
const MOST_UNHEARD = 1000;

/** To interrupt one of these may lose work. To leave a sleep or a receive loses none. */
const WORK = new Set(["step", "call", "scope", "parallel"]);

/** The daemon carries these out even if their code has ended, and soon says how they went. */
const ACTIONS = new Set("set emit label bind unbind start send reply cancel_child".split(" "));

export interface Operation<T> {
  request: Request;
  payload?: Payload;
  obey?: Listener;
  /** Turns the last reply into a value, or throws. */
  read: (reply: Reply, payload: Buffer) => Soon<T>;
}

interface Open {
  readonly request: Request;
  readonly promise: Answer<unknown>;
  /** How many answers its place had had when it began. */
  readonly answers: number;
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

const RESOLVED = Promise.resolve();

/** Calls back once the code that is running, and all the promises that it has settled, have run. */
function atRest(callback: () => void): void {
  void RESOLVED.then(() => {
    process.nextTick(callback);
  });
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
  unfinished = "";
  /** It is in an undo, which may have effects without a step. */
  undoing = false;

  readonly handle: number | undefined;
  private readonly open = new Set<Open>();
  private answers = 0;
  private lastOverlappingAnswer: Reply | undefined;
  /** Failures and messages that no code has waited for so far, each with the warning for it. */
  private unheard: Map<Promise<unknown>, string> | undefined;
  /** Only a journal without an order needs one. */
  private overlap: Overlap | undefined;
  /** Promise.all does not wait for the rest after a failure, so they may be left open. */
  private overlapFailed = false;
  private misuse: ReplayError | undefined;
  private callsAfterMisuse = 0;
  /** Takes the answers that come between its function's return and its end. */
  private hearLate: ((request: Request, reply: Reply) => void) | undefined;
  private offer: Offer | undefined;
  /** It is only for the next operation. */
  private grant: Grant | undefined;
  /** Sends the request that is about to be answered from the offer. */
  private unsent: (() => void) | undefined;

  /** @param cue The directive that asked for it, or the `run` push. */
  constructor(
    readonly run: Run,
    cue: Reply,
    private readonly onEnd: (outcome: Outcome) => void,
  ) {
    this.handle = cue.handle;
    this.replaying = cue.replaying === true;
    this.offer = Offer.in(cue);
    this.grant = cue.grant;
  }

  async execute(code: () => unknown): Promise<void> {
    try {
      const value = await printing(this, code);
      this.checkLeftOpen();
      this.checkUnheard();
      if (this.open.size > 0 && !this.misuse) await this.hearActions();
      this.end({ value });
    } catch (error) {
      this.end({ error });
    }
  }

  /** `prepare` may throw, as it does for a bad argument. */
  perform<T>(prepare: () => Operation<T>): Promise<T> {
    if (this.run.over || this.hearLate) return never();
    let operation: Operation<T>;
    try {
      operation = prepare();
      check(operation.request, "");
    } catch (error) {
      // A codec that fails ends the run.
      return (this.run.over as boolean) ? never() : this.refuse(error);
    }
    const { request } = operation;
    if (this.ended) {
      const advice = "Each function must use the context that it was given";
      const message = `${wording(request)} came after its context's function had ended. ${advice}`;
      return Promise.reject(new ReplayError(message));
    }
    this.misuse ??= this.admit(request);
    if (request.op === "continue") this.checkUnheard();
    if (!this.misuse) return this.begin(operation);
    if (++this.callsAfterMisuse < MOST_CALLS_AFTER_MISUSE) return this.refuse(this.misuse);
    this.end({ error: this.misuse });
    return never();
  }

  audit(returns: boolean): Audit {
    return this.run.audit(returns, this.replaying);
  }

  /** An operation's failure has rejected this promise, and nothing handles that so far. */
  strayed(promise: Promise<unknown>, error: unknown): void {
    const warning = `nothing waited for a promise that failed: ${headline(error)}`;
    // Node tells of this before the function's end is written, so the warning can still go first.
    if (this.ended) this.warn(warning, true);
    else this.noteUnheard(promise, warning);
  }

  handled(promise: Promise<unknown>): void {
    this.unheard?.delete(promise);
  }

  commanded(op: string): void {
    if (this.replaying || this.undoing || this.ended || this.run.over) return;
    // Middleware around a step runs in the context of the code that asked for the step.
    if (this.run.info && [...this.open].some(({ request }) => request.op === "step")) return;
    this.run.warn(
      "unrecorded",
      `a client's "${op}" was made outside a step, so each replay makes it again. ` +
        "Use an operation of ctx, or put it in a step",
    );
  }

  /** Whether code is running on the answer to one of its overlapping operations. */
  private get inTurn(): boolean {
    return this.run.waking !== undefined && this.run.waking === this.lastOverlappingAnswer;
  }

  private warn(text: string, atOnce = false): void {
    // The end of a scope is replayed, but that of the workflow happens once.
    if (!this.replaying || !this.handle) this.run.warn("unawaited", text, atOnce);
  }

  private noteUnheard(promise: Promise<unknown>, warning: string): void {
    const unheard = (this.unheard ??= new Map<Promise<unknown>, string>());
    if (unheard.size >= MOST_UNHEARD)
      for (const earlier of unheard.keys()) {
        if (earlier instanceof Answer && earlier.heard) unheard.delete(earlier);
        else if (unheard.size >= MOST_UNHEARD) return;
      }
    unheard.set(promise, warning);
  }

  private checkUnheard(): void {
    for (const [promise, warning] of this.unheard ?? []) {
      if (promise instanceof Answer && promise.heard) continue;
      this.warn(warning);
      break;
    }
    this.unheard = undefined;
  }

  /** What stayed open while another operation was answered may have lost a race. */
  private checkLeftOpen(): void {
    if (this.overlapFailed) return;
    let suspect: Request | undefined;
    for (const { request, promise, answers } of this.open) {
      if (!this.run.ordered || !promise.heard || answers === this.answers) {
        this.misuse ??= new ReplayError(
          `the function returned while ${wording(request)} was open. ` +
            "Await every operation, and use ctx.race in place of Promise.race",
        );
        return;
      }
      if (WORK.has(request.op) && !promise.raced) suspect ??= request;
    }
    if (suspect)
      this.warn(
        `${wording(suspect)} was still open when the code around it ended, so it is interrupted. ` +
          "Await the function that began it, or use ctx.race if it has lost a race",
      );
  }

  /** Waits for the actions that were left open, so that a failure is noticed. */
  private hearActions(): Promise<void> | undefined {
    let left = [...this.open].filter(({ request }) => ACTIONS.has(request.op)).length;
    if (left === 0) return undefined;
    return new Promise((resolve) => {
      this.hearLate = (request, reply) => {
        if (!ACTIONS.has(request.op)) return;
        if (reply.error && reply.error !== "interrupted")
          this.warn(
            `${wording(request)} failed, and nothing waited for it: ${reply.message ?? reply.error}`,
          );
        if (--left === 0) resolve();
      };
    });
  }

  private refuse<T>(error: unknown): Promise<T> {
    const promise = new Answer<T>((_, reject) => {
      reject(error);
    });
    this.failed(promise, "an operation", error);
    return promise;
  }

  private failed(promise: Answer<unknown>, what: string, error: unknown): void {
    promise.rejected();
    noteOrigin(error, this);
    if (promise.heard) return;
    const warning = `${what} failed, and nothing waited for it: ${headline(error)}`;
    if (this.ended) this.warn(warning);
    else this.noteUnheard(promise, warning);
  }

  private end(outcome: Outcome): void {
    if (this.ended || this.run.over) return;
    finishLine(this);
    this.closeOffer();
    this.ended = true;
    this.hearLate = undefined;
    this.onEnd(this.misuse ? { error: this.misuse } : outcome);
  }

  /** Marks a request that overlaps others as concurrent, or says why it could not replay. */
  private admit(request: Request): ReplayError | undefined {
    const [other] = this.open;
    if (other) {
      if (other.writes !== this.run.connection.writes && !this.inTurn)
        return new ReplayError(
          `${wording(request)} began in the middle of ${wording(other.request)}. A step cannot ` +
            "use a context, a scope or branch must use the one that it was given, and " +
            "anything else that is awaited belongs in a step",
        );
      if (!this.run.ordered) this.overlap ??= new Overlap((error) => (this.misuse ??= error));
      if (!other.request.concurrent) {
        other.request.concurrent = true;
        this.watch(other);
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

  private watch(open: Open): void {
    open.turn = this.overlap?.turn;
    open.promise.watchRaces(this.overlap?.watch.bind(this.overlap));
  }

  private begin<T>({ request, payload = "", obey, read }: Operation<T>): Promise<T> {
    const { run } = this;
    finishLine(this);
    let resolve: (value: T) => void;
    let reject: (error: unknown) => void;
    const promise = new Answer<T>((...settlers) => ([resolve, reject] = settlers));
    const open: Open = { request, promise, answers: this.answers, writes: run.connection.writes };
    this.open.add(open);
    if (request.concurrent) this.watch(open);

    const answer = (reply: Reply, data: Buffer): void => {
      this.open.delete(open);
      if (this.ended || run.over) return;
      if (this.hearLate) {
        this.hearLate(request, reply);
        return;
      }
      this.answers++;
      if (request.concurrent) this.lastOverlappingAnswer = reply;
      this.replaying = reply.replaying === true;
      if (reply.offer && !request.concurrent) this.offer = Offer.in(reply);
      this.grant = reply.grant;
      if (open.turn) this.overlap?.takeTurn(open.turn);
      const succeed = (value: T): void => {
        resolve(value);
        promise.fulfilled();
        if (request.op === "receive" && !promise.heard)
          this.noteUnheard(
            promise,
            `${wording(request)} took a message that nothing read. A receive stays open after ` +
              "it has lost a Promise.race: use its timeout, or ctx.race",
          );
      };
      const fail = (error: unknown): void => {
        if (run.over) return;
        if (request.concurrent) this.overlapFailed = true;
        if (reply.stop) {
          this.end({ error });
        } else {
          this.failed(promise, wording(request), error);
          reject(error);
        }
      };
      try {
        const value = read(reply, data);
        if (value instanceof Promise) value.then(succeed, fail);
        else succeed(value);
      } catch (error) {
        fail(error);
      }
    };
    request.handle = this.handle;
    const send = (): void => {
      run.ask(request, payload, (reply, data) => {
        if (reply.do) obey?.(reply, data);
        else answer(reply, data);
      });
    };
    if (!request.concurrent && this.offer?.fits(request)) {
      this.takeOffered(request, send, answer);
    } else {
      this.closeOffer();
      send();
      if (this.grant && !run.suspect) run.connection.claim(request, this.grant);
    }
    this.grant = undefined;
    return promise;
  }

  /** The code may yet open another operation beside this one, or end. Then the host must judge. */
  private takeOffered(request: Request, send: () => void, answer: Listener): void {
    this.unsent = send;
    atRest(() => {
      if (this.unsent !== send || !this.offer) return;
      this.unsent = undefined;
      this.run.replaying = true;
      this.offer.take(request, answer);
    });
  }

  private closeOffer(): void {
    const { offer, unsent } = this;
    if (!offer) return;
    this.offer = this.unsent = undefined;
    const report = offer.report();
    if (report) this.run.tell({ ...report, handle: this.handle });
    unsent?.();
  }
}
