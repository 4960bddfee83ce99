// One run of an instance: what its functions share, and how it ends.
import type { Connection, Listener, Reply, Request } from "./connection";
import { Interrupted, RouseError } from "./errors";
import { Allowance } from "./log";
import type { Payload } from "./payload";
import type { Try } from "./step";

/** What a run needs of its worker. */
export interface Session {
  readonly connection: Connection;
  readonly type: string;
  readonly machine: string;
  /** Where `dir` makes its folders. */
  readonly folders: string | undefined;
  forget(run: Run): void;
}

export class Run {
  readonly connection: Connection;
  readonly token: string;
  readonly instance: string;
  readonly fence: number;
  readonly scheduledAt: number | undefined;
  over = false;
  readonly allowance = new Allowance();
  /** By the number that stands for each in the protocol. */
  readonly undos: Listener[] = [];

  private readonly requests = new Set<number>();
  private readonly tries = new Set<Try>();
  private ending: Request | undefined;

  constructor(
    readonly session: Session,
    push: Reply,
  ) {
    this.connection = session.connection;
    this.token = push.token ?? "";
    this.instance = push.instance ?? "";
    this.fence = push.fence ?? 0;
    this.scheduledAt = push.scheduled_at;
  }

  tell(request: Request, payload?: Payload): void {
    request.token = this.token;
    if (!this.over) this.connection.tell(request, payload);
  }

  ask(request: Request, payload: Payload, listener: Listener): void {
    request.token = this.token;
    const id = this.connection.ask(request, payload, (reply, data) => {
      if (!reply.do) this.requests.delete(id);
      // That is never an answer for the workflow: an `unload` follows.
      if (reply.error === "ownership_lost") return;
      if (reply.do === "undo") this.undos[reply.undo ?? -1]?.(reply, data);
      else listener(reply, data);
    });
    this.requests.add(id);
  }

  tryBegan(attempt: Try): void {
    this.tries.add(attempt);
  }

  tryEnded(attempt: Try): void {
    this.tries.delete(attempt);
    this.withdraw();
  }

  finish(fields: object, result: Payload): void {
    this.ask({ op: "finish", ...fields }, result, (reply) => {
      if (reply.error) {
        this.stop({ crash: reply.message });
      } else {
        this.close();
        this.session.forget(this);
      }
    });
  }

  /** Leaves the run's promises pending for ever, and says `ended` once its steps have returned. */
  stop(cause: { crash?: string; fault?: string } = {}, reason?: RouseError): void {
    if (this.over) return;
    this.close();
    this.ending = { op: "ended", token: this.token, ...cause };
    for (const attempt of this.tries) attempt.abort(reason ?? new Interrupted("the run is over"));
    this.withdraw();
  }

  private close(): void {
    this.over = true;
    for (const id of this.requests) this.connection.listeners.delete(id);
  }

  private withdraw(): void {
    if (!this.ending || this.tries.size > 0) return;
    this.connection.tell(this.ending);
    this.session.forget(this);
  }
}
