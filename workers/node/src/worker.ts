// A worker: registers for one service type, and runs what the daemon gives it.
import { check, Connection, type Reply } from "./connection";
import { Context } from "./context";
import { advising, brief, describe, fromReply, Interrupted, RouseError } from "./errors";
import { aroundRun } from "./middleware";
import type { Mocks } from "./mocks";
import { encode, type Payload } from "./payload";
import { type Outcome, Place, verdict } from "./place";
import { Run, type Session } from "./run";
import { andThen } from "./schema";
import type { Workflow } from "./workflow";

export interface Registration {
  type: string;
  types?: string[];
  worker?: string;
  rejoins?: boolean;
  application?: string;
  service?: string;
}

/** Reads the input, and calls the workflow's code with it. */
function begin(workflow: Workflow, place: Place, payload: Buffer): unknown {
  const reading = { bytes: workflow.bytes, schema: workflow.input };
  const input = advising(
    () => place.run.values.read(payload, reading, "the input"),
    () => "A retry or a rerun reads the same input. To give another, start a new instance.",
  );
  return andThen(input, (checked) => workflow.code(new Context(place), checked as never));
}

async function finish(run: Run, outcome: Outcome): Promise<void> {
  const what = "the workflow's result";
  let result: Payload = "";
  try {
    if ("value" in outcome) {
      let plain = encode(outcome.value, what, run.audit(false));
      const { bytes, output: schema } = run.workflow ?? {};
      if (schema) plain = await run.values.fitting(plain, { bytes, schema }, what);
      result = run.values.wrap(plain, what);
    }
  } catch (error) {
    outcome = { error };
  }
  if ("error" in outcome && !(outcome.error instanceof Interrupted))
    run.tell({ op: "log", level: "error" }, `${describe(outcome.error).message}\n`);
  run.finish(verdict(outcome), result);
}

/** How often a worker without a host looks whether the daemon is still there. */
const LOOK_MS = 100;

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

export class Worker implements Session {
  connection: Connection;
  machine = "";
  mocks: Mocks | undefined;
  folders = process.env.ROUSE_FOLDERS;
  /** Resolves when it has retired, and rejects when it has lost the daemon. */
  readonly done: Promise<void>;

  private readonly runs = new Map<string, Run>();
  private retired = false;
  /** The activator's pid, while this worker may outlive its host. */
  private daemon: number | undefined;
  private settle: ((error: Error) => void) | undefined;

  /** `find` gives a type's workflow, or text that says why there is none, for `rouse status`. */
  constructor(
    private readonly path: string,
    private readonly registration: Registration,
    private readonly find: (type: string) => Workflow | string,
    onRegistered?: () => void,
  ) {
    check(registration, "");
    this.connection = this.register(undefined, onRegistered);
    this.done = new Promise((resolve, reject) => {
      this.settle = (error) => {
        if (this.retired) resolve();
        else reject(error);
      };
    });
  }

  /** Asks to be retired, which it is once the steps that are running have been recorded. */
  leave(): void {
    this.connection.tell({ op: "leave" });
  }

  /** Tells the runs of an error that is about to end the process. */
  crash(error: unknown): void {
    const text = brief(`an error that nothing caught ended the worker: ${describe(error).message}`);
    for (const run of this.runs.values()) {
      run.remark({ op: "log", level: "error" }, `${text}\n`);
      // Among several runs nothing says whose error it is. The daemon then runs them apart.
      if (this.runs.size > 1) continue;
      run.remark({ op: "ended", crash: text });
      // Otherwise the daemon could give it another run, which would be blamed for its end.
      this.leave();
    }
    this.connection.flush();
  }

  forget(run: Run): void {
    this.runs.delete(run.token);
  }

  /** `runs` are the tokens of the runs that have outlived a host. */
  private register(runs: string[] | undefined, onRegistered?: () => void): Connection {
    let reached = false;
    let watch: NodeJS.Timeout | undefined;
    const connection = new Connection(this.path, this.obey.bind(this), (error) => {
      clearInterval(watch);
      this.lose(error, reached);
    });
    connection.socket.once("connect", () => (reached = true));
    const refuse = (error: RouseError): void => {
      this.daemon = undefined;
      connection.socket.destroy(error);
    };
    const { daemon } = this;
    if (daemon)
      watch = setInterval(() => {
        if (!isAlive(daemon)) refuse(new RouseError("unavailable", "roused has ended"));
      }, LOOK_MS);
    connection.ask(
      { op: "register", ...this.registration, offers: true, grants: true, runs },
      "",
      (reply) => {
        clearInterval(watch);
        if (reply.error) {
          refuse(fromReply(reply));
          return;
        }
        this.machine = reply.machine ?? "";
        this.daemon = reply.rejoins ? reply.daemon : undefined;
        for (const run of this.runs.values()) run.rejoin(connection);
        onRegistered?.();
      },
    );
    return connection;
  }

  private lose(error: RouseError, reached: boolean): void {
    const outlives = reached && !this.retired && error.code === "unavailable";
    if (outlives && this.daemon && isAlive(this.daemon)) {
      for (const run of this.runs.values()) run.strand();
      this.connection = this.register([...this.runs.keys()]);
    } else {
      for (const run of this.runs.values()) run.stop({}, error);
      this.settle?.(error);
    }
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
    const run = new Run(this, push);
    const workflow = this.find(run.type);
    this.runs.set(run.token, run);
    if (typeof workflow === "string") {
      run.stop({ fault: workflow });
    } else {
      run.workflow = workflow;
      const place = new Place(run, push, (outcome) => void finish(run, outcome));
      void place.execute(() => aroundRun(run, () => begin(workflow, place, input)));
    }
  }
}
