// A worker: registers for one service type, and runs what the daemon gives it.
import { check, Connection, type Reply } from "./connection";
import { Context } from "./context";
import { fromReply } from "./errors";
import { decode, encode, type Payload } from "./payload";
import { type Outcome, Place, verdict } from "./place";
import { Run, type Session } from "./run";
import type { Workflow } from "./workflow";

export interface Registration {
  type: string;
  worker?: string;
  application?: string;
  service?: string;
}

function finish(run: Run, outcome: Outcome): void {
  let result: Payload = "";
  try {
    if ("value" in outcome) result = encode(outcome.value, "the workflow's result");
  } catch (error) {
    outcome = { error };
  }
  run.finish(verdict(outcome), result);
}

export class Worker implements Session {
  readonly connection: Connection;
  readonly type: string;
  machine = "";
  folders = process.env.ROUSE_FOLDERS;
  /** Resolves when it has retired, and rejects when it has lost the daemon. */
  readonly done: Promise<void>;

  private readonly runs = new Map<string, Run>();
  private retired = false;

  /** Text in place of a workflow says why there is none, which `rouse status` then shows. */
  constructor(
    path: string,
    registration: Registration,
    private readonly workflow: Workflow | string,
    onRegistered?: () => void,
  ) {
    const request = { op: "register", ...registration };
    check(request, "");
    let settle: (error: Error) => void;
    this.type = registration.type;
    this.connection = new Connection(path, this.obey.bind(this), (error) => {
      for (const run of this.runs.values()) run.stop({}, error);
      settle(error);
    });
    this.done = new Promise((resolve, reject) => {
      settle = (error) => {
        if (this.retired) resolve();
        else reject(error);
      };
    });
    this.connection.ask(request, "", (reply) => {
      this.machine = reply.machine ?? "";
      if (reply.error) this.connection.socket.destroy(fromReply(reply));
      else onRegistered?.();
    });
  }

  /** Asks to be retired, which it is once the steps that are running have been recorded. */
  leave(): void {
    this.connection.tell({ op: "leave" });
  }

  forget(run: Run): void {
    this.runs.delete(run.token);
  }

  private obey(push: Reply, payload: Buffer): void {
    if (push.push === "run") this.load(push, payload);
    else if (push.push === "unload") this.runs.get(push.token ?? "")?.stop();
    else if (push.push === "ping") this.connection.tell({ op: "pong" });
    else if (push.push === "retire") this.retire();
  }

  private retire(): void {
    this.retired = true;
    this.connection.close();
  }

  private load(push: Reply, input: Buffer): void {
    const { workflow } = this;
    const run = new Run(this, push);
    this.runs.set(run.token, run);
    if (typeof workflow === "string") {
      run.stop({ fault: workflow });
    } else {
      const place = new Place(run, push, finish.bind(null, run));
      void place.execute(() =>
        workflow.code(new Context(place), decode(input, workflow.bytes, "the input") as never),
      );
    }
  }
}
