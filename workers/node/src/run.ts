// One run of an instance: what its functions share, and how it ends.
//
// A run is stranded when its host is lost. It is then `over` but not `stopped`: its tries go on,
// and what they have to say is sent to the next host.
import { AsyncResource } from "node:async_hooks";
import { check, type Connection, type Listener, type Reply, type Request } from "./connection";
import { brief, fromReply, Interrupted, invalid, RouseError } from "./errors";
import { Allowance } from "./log";
import type { RunInfo } from "./middleware";
import type { Mocks } from "./mocks";
import type { Audit, Payload } from "./payload";
import { type TraceContext, traceOf } from "./trace";
import type { Try } from "./try";
import { Values } from "./values";
import type { Workflow } from "./workflow";

/** What a run needs of its worker. */
export interface Session {
  readonly connection: Connection;
  readonly machine: string;
  /** Where `dir` makes its folders. */
  readonly folders: string | undefined;
  /** Only a test's worker has any. */
  readonly mocks: Mocks | undefined;
  forget(run: Run): void;
}

/** A request that a step's code has made, and that is safe to repeat. */
interface Aside {
  request: Request;
  payload: Payload;
  resolve: (reply: Reply) => void;
  reject: (error: Error) => void;
}

/** One cause can change every value of a loop, and the first few say all there is to say. */
const MOST_WARNINGS = 10;

export class Run {
  /** It is set before any of its code runs. */
  workflow: Workflow | undefined;
  /** The connection that loaded it, which is the only one that its operations use. */
  readonly connection: Connection;
  readonly token: string;
  readonly instance: string;
  readonly type: string;
  /** In a worker of several types: the name of this type's own folder beside the session's. */
  readonly folders: string | undefined;
  readonly fence: number;
  readonly scheduledAt: number | undefined;
  readonly headers: Readonly<Record<string, string>>;
  /** Its answers come in the same order on every replay. Those of a journal from 1.0 do not. */
  readonly ordered: boolean;
  readonly trace: TraceContext;
  readonly checking: boolean;
  /** What its middleware is told, if it has any. */
  info: RunInfo | undefined;
  onClose: (() => void) | undefined;
  /** Whether the workflow's code that was woken last has run before. */
  replaying: boolean;
  /** It makes no more operations. */
  over = false;
  /** It has sent a warning that may suspend the instance, so it takes no more grants. */
  suspect = false;
  /** The frame that was handed over by itself, while the code that it woke is running. */
  waking: Reply | undefined;
  readonly allowance = new Allowance();
  /** By the number that stands for each in the protocol. */
  readonly undos: Listener[] = [];

  /** Its tries must end too. */
  private stopped = false;
  /** The connection to the present host, if there is one. */
  private link: Connection | undefined;
  private readonly requests = new Set<number>();
  /** The tries and cleanups whose code is running. */
  private readonly tries = new Set<Try>();
  /** The tries that the host has not yet recorded, by their step's request. */
  private readonly unrecorded = new Map<Request, Try>();
  private asides: Set<Aside> | undefined;
  private ownValues: Values | undefined;
  private ending: Request | undefined;
  private readonly strict: boolean;
  private warned: Set<string> | undefined;
  /** How many frames wait to be handed to the code, and how many ordered ones have been. */
  private queued = 0;
  private settled = 0;

  constructor(
    readonly session: Session,
    push: Reply,
  ) {
    this.connection = this.link = session.connection;
    this.token = push.token ?? "";
    this.instance = push.instance ?? "";
    this.type = push.type ?? "";
    this.folders = push.folders;
    this.fence = push.fence ?? 0;
    this.scheduledAt = push.scheduled_at;
    this.headers = push.headers ?? {};
    this.ordered = push.ordered === true;
    this.strict = push.strict === true;
    this.trace = traceOf(push) ?? {};
    this.checking = push.checking === true;
    this.replaying = push.replaying === true;
  }

  get values(): Values {
    return (this.ownValues ??= new Values(this.workflow?.codec, (reason) => {
      this.stop({ crash: brief(reason) });
    }));
  }

  tell(request: Request, payload?: Payload): void {
    if (!this.over) this.remark(request, payload);
  }

  /** Tells whichever host there is. Without one it is dropped. */
  remark(request: Request, payload?: Payload): void {
    request.token = this.token;
    if (!this.stopped) this.link?.tell(request, payload);
  }

  remarkAtOnce(request: Request, text?: string): void {
    if (!this.stopped) this.link?.tellAtOnce(request, text);
  }

  /** With `atOnce` it goes ahead of what is queued. */
  warn(kind: string, text: string, atOnce = false): void {
    const warned = (this.warned ??= new Set());
    if (warned.has(text) || (warned.size >= MOST_WARNINGS && kind !== "unawaited")) return;
    if (warned.size < MOST_WARNINGS) warned.add(text);
    if (this.strict && kind === "unawaited") {
      this.suspect = true;
      this.connection.dropClaims();
    }
    const request = { op: "warn", token: this.token, kind, message: brief(text) };
    if (atOnce) this.remarkAtOnce(request);
    else this.remark(request);
  }

  /** A refusal comes on replay too, since the workflow may have caught it. */
  audit(returns: boolean, replaying = false): Audit {
    const report = (message: string): void => {
      if (this.strict) throw invalid(`${message}. It is refused because the service is strict`);
      if (!replaying) this.warn("value_changed", message);
    };
    return { returns, report };
  }

  ask(request: Request, payload: Payload, listener: Listener): void {
    request.token = this.token;
    // A step, a scope or a branch begins in the async context of the code that asked for it.
    const caller = this.info && new AsyncResource("rouse");
    this.listen(request, payload, (reply, data) => {
      if (reply.do !== "interrupt") this.unrecorded.delete(request);
      const hear = reply.do === "undo" ? this.undos[reply.undo ?? -1] : listener;
      const forTry = reply.do !== undefined && reply.do !== "undo" && request.op === "step";
      const overlaps = request.concurrent === true && !reply.do;
      const wake = (): void => {
        if (!forTry) this.replaying = reply.replaying === true;
        if (caller && hear) caller.runInAsyncScope(hear, undefined, reply, data);
        else hear?.(reply, data);
      };
      if (forTry || !(reply.ordered || overlaps || this.queued > 0)) wake();
      else this.handOver(reply, wake);
    });
  }

  askAside(request: Request, payload: Payload = ""): Promise<Reply> {
    return new Promise((resolve, reject) => {
      check(request, "");
      if (this.stopped) throw new Interrupted("the run is over");
      const aside = { request, payload, resolve, reject };
      (this.asides ??= new Set()).add(aside);
      this.sendAside(aside);
    });
  }

  tryBegan(attempt: Try): void {
    this.tries.add(attempt);
    if (attempt.directive.do === "try") this.unrecorded.set(attempt.request, attempt);
  }

  tryEnded(attempt: Try, end: Request, output: Payload): void {
    if (!this.over || this.unrecorded.has(attempt.request)) this.remark(end, output);
    this.tries.delete(attempt);
    this.withdraw();
  }

  finish(fields: object, result: Payload): void {
    this.ask({ op: "finish", ...fields }, result, (reply) => {
      if (reply.error) {
        this.stop({ crash: reply.message });
      } else {
        this.stopped = true;
        this.close();
        this.session.forget(this);
      }
    });
  }

  /** Leaves the run's promises pending for ever, and says `ended` once its steps have returned. */
  stop(cause: { crash?: string; fault?: string } = {}, reason?: RouseError): void {
    if (this.stopped) return;
    this.stopped = true;
    this.close();
    this.unrecorded.clear();
    this.ending = { op: "ended", token: this.token, ...cause };
    for (const attempt of this.tries) attempt.abort(reason ?? new Interrupted("the run is over"));
    for (const aside of this.asides ?? []) aside.reject(new Interrupted("the run is over"));
    this.withdraw();
  }

  /** The host is lost. This is as `stop`, but leaves the tries alone. */
  strand(): void {
    this.close();
    this.link = undefined;
    this.ending ??= { op: "ended", token: this.token };
    for (const attempt of this.tries)
      if (!this.unrecorded.has(attempt.request)) attempt.abort(new Interrupted("the run is over"));
  }

  /** Hands its tries in to a new host. */
  rejoin(connection: Connection): void {
    this.link = connection;
    for (const [request, attempt] of this.unrecorded) {
      const { handle, attempt: number, key, now, place } = attempt.directive;
      const rejoin = { handle, attempt: number, key, now, place };
      this.listen({ ...request, rejoin }, "", (reply) => {
        if (reply.do === "interrupt") attempt.interrupt(reply);
        if (reply.do) return;
        if (this.tries.has(attempt)) attempt.abort(new Interrupted("the run is over"));
        this.unrecorded.delete(request);
        this.withdraw();
      });
      attempt.repeat();
    }
    if (!this.stopped) for (const aside of this.asides ?? []) this.sendAside(aside);
    this.withdraw();
  }

  /** Node runs all the code that one immediate wakes before it runs the next. */
  private handOver(reply: Reply, wake: () => void): void {
    this.queued++;
    setImmediate(() => {
      this.waking = reply;
      if (!this.over) wake();
    });
    setImmediate(() => {
      this.waking = undefined;
      this.queued--;
      if (reply.ordered) this.tell({ op: "settled", count: ++this.settled });
    });
  }

  private listen(request: Request, payload: Payload, listener: Listener): void {
    if (!this.link) return;
    const id = this.link.ask(request, payload, (reply, data) => {
      if (!reply.do) this.requests.delete(id);
      // That is never an answer for the workflow: an `unload` follows.
      if (reply.error !== "ownership_lost") listener(reply, data);
    });
    this.requests.add(id);
  }

  private sendAside(aside: Aside): void {
    this.listen({ ...aside.request }, aside.payload, (reply) => {
      this.asides?.delete(aside);
      if (reply.error) aside.reject(fromReply(reply));
      else aside.resolve(reply);
    });
  }

  private close(): void {
    this.over = true;
    this.onClose?.();
    for (const id of this.requests) this.link?.listeners.delete(id);
    this.requests.clear();
  }

  private withdraw(): void {
    if (!this.ending || !this.link || this.tries.size > 0 || this.unrecorded.size > 0) return;
    this.link.tell(this.ending);
    this.link = undefined;
    this.session.forget(this);
  }
}
