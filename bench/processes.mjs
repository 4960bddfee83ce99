// Starts and stops a system's processes, and measures them with their descendants.
import assert from "node:assert";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";

const STOP_PATIENCE_MS = 15_000;
const sum = (xs) => xs.reduce((a, b) => a + b, 0);

function proc(pid, file) {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, "utf8");
  } catch {
    return ""; // it has gone
  }
}

function threadsOf(pid) {
  try {
    return fs.readdirSync(`/proc/${pid}/task`);
  } catch {
    return []; // it has gone
  }
}

const stat = (pid) =>
  proc(pid, "stat")
    .replace(/^.*\) /s, "")
    .split(" ")
    .map(Number);

export function family(pids) {
  const found = fs
    .readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid && pids.includes(stat(pid)[1]));
  return found.length ? [...pids, ...family(found)] : pids;
}

const pssKiB = (pid) => Number(/^Pss:\s+(\d+)/m.exec(proc(pid, "smaps_rollup"))?.[1] ?? 0);
export const pssMiB = (pids) => sum(pids.map(pssKiB)) / 1024;

// CPU time in seconds. This counts ended threads and reaped children, but only in hundredths.
export const cpuCoarse = (pids) => sum(pids.flatMap((pid) => stat(pid).slice(11, 15))) / 100;

// This counts nanoseconds, but only of the threads that exist: for a system at rest.
export function cpuFine(pids) {
  const threads = pids.flatMap((pid) => threadsOf(pid).map((id) => [pid, id]));
  return (
    sum(threads.map(([pid, id]) => Number(proc(pid, `task/${id}/schedstat`).split(" ")[0]))) / 1e9
  );
}

export function cpuOfMachine() {
  const [user, nice, system, , , irq, softirq, steal] = proc(".", "stat")
    .split(/\s+/, 9)
    .slice(1)
    .map(Number);
  return (user + nice + system + irq + softirq + steal) / 100;
}

export class Children {
  #running = new Set();
  #closed = false;

  constructor(dir, log) {
    this.dir = dir;
    this.log = fs.openSync(log, "w");
  }

  launch = (command, args, { env, ipc, ...user } = {}) => {
    assert(!this.#closed);
    const child = spawn(command, args, {
      cwd: this.dir,
      env: { PATH: process.env.PATH, HOME: this.dir, ...env },
      stdio: ["ignore", this.log, this.log, ...(ipc ? ["ipc"] : [])],
      ...user,
    });
    if (child.pid) this.#running.add(child);
    return child.on("exit", () => this.#running.delete(child));
  };

  stop = async (child) => {
    if (!this.#running.has(child)) return;
    const timer = setTimeout(() => child.kill("SIGKILL"), STOP_PATIENCE_MS);
    child.kill("SIGINT");
    await once(child, "exit");
    clearTimeout(timer);
  };

  pids() {
    return family([...this.#running].map((child) => child.pid));
  }

  async close() {
    this.#closed = true;
    for (const child of [...this.#running].reverse()) await this.stop(child);
  }
}
