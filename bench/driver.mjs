// Usage: node driver.mjs [--smoke] SYSTEM [WORKLOAD...]
// Runs the same workloads against one system, with fresh data, and prints one line of JSON.
// With --smoke each lasts only a moment, so the figures mean nothing.
import assert from "node:assert";
import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import { resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { HOST, SLOW_STEP_MS, retry } from "./peers/common.mjs";
import { Children, cpuCoarse, cpuFine, cpuOfMachine, pssMiB } from "./processes.mjs";

const {
  values: { smoke },
  positionals: [name, ...chosen],
} = parseArgs({ options: { smoke: { type: "boolean" } }, allowPositionals: true });
const PACE = smoke ? 0.01 : 1; // scales every pause and window
const IN_FLIGHT = smoke ? 4 : 64,
  WARM_UP_S = 5 * PACE,
  WINDOW_S = 10 * PACE,
  RECOVERY_CAP_S = 60,
  SET_UP_CAP_S = 45,
  RUN_CAP_S = 400;
const now = () => performance.now();
const round = (x) => Math.round(x * 1000) / 1000;
const percentile = (xs, p) => round(xs.toSorted((a, b) => a - b)[Math.ceil(xs.length * p) - 1]);

const dir = resolve(fs.mkdtempSync("data-"));
fs.chmodSync(dir, 0o755);
const log = resolve(`${name}.log`);
const children = new Children(dir, log);
let system,
  finishing = false,
  serial = 0;

async function finish(error) {
  if (finishing) return;
  finishing = true;
  if (error) console.error(error, `\nsee ${log}`);
  await children.close();
  fs.rmSync(dir, { recursive: true, force: true });
  process.exit(error ? 1 : 0);
}

async function freePorts(count) {
  const servers = Array.from({ length: count }, () => net.createServer().listen(0, HOST));
  await Promise.all(servers.map((s) => once(s, "listening")));
  const ports = servers.map((s) => s.address().port);
  await Promise.all(servers.map((s) => once(s.close(), "close")));
  return ports;
}

// Percent of one core over a window. A large "other" means that the machine was not quiet.
async function cpuWindow(cpu) {
  const sample = () => [cpu(children.pids()), cpuFine([process.pid]), cpuOfMachine()];
  const before = sample();
  await sleep(WINDOW_S * 1000);
  const [peer, driver, all] = sample().map((x, i) => (100 * (x - before[i])) / WINDOW_S);
  return {
    peer: round(peer),
    driver: round(driver),
    other: round(Math.max(0, all - peer - driver)),
  };
}

async function workflow(slow = false, restarted) {
  const [one, two, three, ...more] = await system.execute(`wf-${serial++}`, slow, restarted);
  assert(one.n === 1 && two.n === 2 && three.n === 3 && more.length === 0);
}

async function timed(action) {
  const start = now();
  await action();
  return round(now() - start);
}

async function repeat(count, measure) {
  const values = [];
  while (values.length < (smoke ? 1 : count)) values.push(await measure());
  return values;
}

async function idle() {
  await sleep(5000 * PACE);
  const pids = children.pids();
  return {
    processes: pids.length,
    pss_mib: round(pssMiB(pids)),
    worker_pss_mib: round(pssMiB(await system.workerPids())),
    cpu_pct: await cpuWindow(cpuFine),
  };
}

// A peer's workflow is submitted as soon as its new worker is ready, so no retry back-off counts.
async function coldStart() {
  await system.stopWorker();
  await sleep(1000 * PACE);
  return timed(async () => {
    await system.startWorker();
    await workflow();
  });
}

async function throughput() {
  let done = 0,
    running = true;
  const loops = Array.from({ length: IN_FLIGHT }, async () => {
    for (; running; done++) await workflow();
  });
  await sleep(WARM_UP_S * 1000);
  const [start, before] = [now(), done];
  const cpu_pct = await cpuWindow(cpuCoarse);
  const per_s = Math.round(((done - before) * 1000) / (now() - start));
  running = false;
  await Promise.all(loops);
  return { per_s, cpu_pct, pss_after_mib: round(pssMiB(children.pids())) };
}

async function latency() {
  await sleep(3000 * PACE); // lets the work left over from the throughput test drain
  const times = [];
  for (const end = now() + 15_000 * PACE; now() < end && times.length < 2000;)
    times.push(await timed(workflow));
  return { p50: percentile(times, 0.5), p99: percentile(times, 0.99), samples: times.length };
}

// From the kill to the result, which includes the slow step run again. null if the cap is reached.
async function recovery() {
  await sleep(1000 * PACE);
  let killed;
  const restarted = system.inStep().then(async () => {
    const [pids] = await Promise.all([system.workerPids(), sleep(SLOW_STEP_MS / 2)]);
    killed = now();
    await system.replaceWorker(pids);
  });
  const result = workflow(true, restarted).then(() => round(now() - killed));
  return Promise.race([result, sleep(RECOVERY_CAP_S * 1000, null)]);
}

async function paced() {
  if (!system.paced) return undefined;
  const median = async (action) => percentile(await repeat(100, () => timed(action)), 0.5);
  return { rouse: await median(system.paced.rouse), sh: await median(system.paced.sh) };
}

const WORKLOADS = {
  idle,
  cold_start_ms: () => repeat(5, coldStart),
  throughput,
  latency_ms: latency,
  recovery_ms: () => repeat(3, recovery),
  paced_ms: paced,
};

for (const event of ["SIGINT", "SIGTERM", "SIGHUP", "uncaughtException"]) process.on(event, finish);
setTimeout(finish, RUN_CAP_S * 1000, "the run took too long");
const setUp = setTimeout(finish, SET_UP_CAP_S * 1000, "no first result");
const { open } = await import(
  name.startsWith("rouse") ? "./rouse/system.mjs" : "./peers/system.mjs"
);
system = await open(name, {
  dir,
  smoke,
  ports: await freePorts(4),
  launch: children.launch,
  stop: children.stop,
});
await retry(workflow); // registration and schema set-up are over before anything is timed
clearTimeout(setUp);

const line = { peer: name };
for (const workload of chosen.length > 0 ? chosen : Object.keys(WORKLOADS))
  line[workload] = await WORKLOADS[workload]();
assert(!smoke || !line.recovery_ms?.includes(null), "a workflow did not outlive its worker");
console.log(JSON.stringify(line));
await finish();
