// The logger of a workflow or step. Its lines go to the daemon's log and to `rouse logs`.
import { format } from "node:util";
import type { Run } from "./run";

/** Each method takes what `console.log` takes. */
export type Logger = Record<"debug" | "info" | "warn" | "error", (...values: unknown[]) => void>;

/** Well within a payload's limit, past which the daemon would hang up. */
const MOST_CHARACTERS = 1 << 16;

/** @internal */
export function logger(run: Run, quiet: () => boolean): Logger {
  const at =
    (level: string) =>
    (...values: unknown[]): void => {
      if (quiet()) return;
      run.tell({ op: "log", level }, `${format(...values).slice(0, MOST_CHARACTERS)}\n`);
    };
  return { debug: at("debug"), info: at("info"), warn: at("warning"), error: at("error") };
}
