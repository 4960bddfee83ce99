// The logger of a workflow or step. Its lines go to the daemon's log and to `rouse logs`.
import { format } from "node:util";
import type { Run } from "./run";

/** Each method takes what `console.log` takes. */
export type Logger = Record<"debug" | "info" | "warn" | "error", (...values: unknown[]) => void>;

/** Well within a payload's limit, past which the daemon would hang up. */
const MOST_CHARACTERS = 1 << 16;

const LINES_EACH_SECOND = 10_000;
const CHARACTERS_EACH_SECOND = 1 << 20;

/** @internal What one run may log. Without a limit, a loop would fill the worker's memory. */
export class Allowance {
  private since = -Infinity;
  private lines = 0;
  private characters = 0;

  get spent(): boolean {
    const now = performance.now();
    if (now - this.since >= 1000) [this.since, this.lines, this.characters] = [now, 0, 0];
    return this.exceeded;
  }

  /** False if that was too much. */
  spend(text: string): boolean {
    this.lines += text.split("\n").length - 1;
    this.characters += text.length;
    return !this.exceeded;
  }

  private get exceeded(): boolean {
    return this.lines > LINES_EACH_SECOND || this.characters > CHARACTERS_EACH_SECOND;
  }
}

/** @internal */
export function logger(run: Run, handle: number | undefined, quiet: () => boolean): Logger {
  const at =
    (level: string) =>
    (...values: unknown[]): void => {
      if (quiet() || run.allowance.spent) return;
      const text = `${format(...values).slice(0, MOST_CHARACTERS)}\n`;
      if (run.allowance.spend(text)) run.remark({ op: "log", handle, level }, text);
      else run.remark({ op: "log", handle, level: "warning" }, "dropping lines: too much to log\n");
    };
  return { debug: at("debug"), info: at("info"), warn: at("warning"), error: at("error") };
}
