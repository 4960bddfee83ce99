// A workflow's definition.
import type { Context } from "./context";
import { invalid } from "./errors";
import type { PayloadOptions } from "./requests";

/** Give one to `serve`, or in place of a type's name to `start` and `call`, to have them typed. */
export interface Workflow<Input = never, Result = unknown> {
  readonly type: string;
  readonly code: (ctx: Context, input: Input) => Promise<Result>;
  readonly bytes: boolean;
}

/** With `bytes`, the input is a `Buffer`, and so is the result that a caller gets. */
export function workflow<Input = void, Result = void>(
  type: string,
  code: (ctx: Context, input: Input) => Promise<Result>,
  options: PayloadOptions = {},
): Workflow<Input, Result> {
  if (typeof type !== "string" || typeof code !== "function")
    throw invalid("workflow() takes a service type and an async function");
  return { type, code, bytes: options.bytes ?? false };
}
