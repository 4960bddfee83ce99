// Refuses options that do not exist: without types, a misspelt `once` would pass unseen.
import { invalid } from "./errors";

const KNOWN = {
  step: "retries backoff maxBackoff every giveUpAfter timeout stall killAfter cleanup once arguments undo bytes secret",
  receive: "timeout fresh fromGroup notStarter bytes",
  scope: "timeout sync atomic lock slots undo",
  parallel: "limit undoLimit",
  start: "id labels priority after at timeout lock slots bytes",
  call: "id labels priority after at timeout lock slots bytes retries backoff",
  join: "bytes",
  cancelChild: "now",
  send: "dedupe",
  ask: "dedupe timeout bytes",
  wait: "timeout bytes",
  stream: "after follow bytes",
  locks: "key type",
  pause: "off",
  schedules: "type name count",
  addSchedule: "input timezone overlap missed jitter replace",
};

/** @internal Gives `options` back. */
export function known<T>(operation: keyof typeof KNOWN, options: T): T {
  const refuse = (problem: string) =>
    invalid(`${problem}. The options are ${KNOWN[operation].replaceAll(" ", ", ")}`);
  if (typeof options !== "object") throw refuse(`options are an object, not a ${typeof options}`);
  for (const key in options)
    if (!KNOWN[operation].split(" ").includes(key)) throw refuse(`there is no option "${key}"`);
  return options;
}
