// What the Node programs of the tests share. Files are in the sandbox.
import { once } from "node:events";
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";

export function note(line) {
  appendFileSync("notes", `${line}\n`);
}

export function touch(file) {
  appendFileSync(file, "");
}

export async function until(file) {
  while (!existsSync(file)) await setTimeout(5);
}

export async function aborted(signal) {
  if (!signal.aborted) await once(signal, "abort");
  return signal.reason;
}

export function caught(promise) {
  return promise.then(
    (value) => Promise.reject(new Error(`it gave ${JSON.stringify(value)}, and no error`)),
    (error) => error,
  );
}
