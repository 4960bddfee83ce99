// Usage: node report.mjs [CHART.svg] <LINES
// Prints the driver's lines as a table, each figure of Rouse with its ratio to the best peer's.
// A system that has several lines gets the median of each figure.
import fs from "node:fs";
import { SLOW_STEP_MS } from "./peers/common.mjs";

function median(xs) {
  const sorted = xs.map((x) => x ?? Infinity).toSorted((a, b) => a - b);
  return (sorted[(xs.length - 1) >> 1] + sorted[xs.length >> 1]) / 2;
}

const MEASURES = [
  { title: "Workflows a second", of: (line) => line.throughput.per_s, higher: true },
  { title: "Latency, ms", of: (line) => line.latency_ms.p50 },
  { title: "Cold start, ms", of: (line) => median(line.cold_start_ms) },
  { title: "Recovery, ms", of: (line) => median(line.recovery_ms) - SLOW_STEP_MS },
  { title: "Idle memory, MiB", of: (line) => line.idle.pss_mib },
  { title: "Idle CPU, %", of: (line) => line.idle.cpu_pct.peer },
];

const lines = fs
  .readFileSync(0, "utf8")
  .split("\n")
  .filter(Boolean)
  .map((text) => JSON.parse(text));
const systems = [...new Set(lines.map((line) => line.peer))];
const isRouse = (system) => system.startsWith("rouse");
const peers = systems.filter((system) => !isRouse(system));
const valueOf = (system, of) => median(lines.filter((line) => line.peer === system).map(of));
const label = (system) => (system === "temporal" ? "temporal (dev server)" : system);
const figure = (x) => x.toLocaleString("en", { maximumSignificantDigits: 3 });

function cell(system, { of, higher }) {
  const value = valueOf(system, of);
  if (!isRouse(system) || peers.length === 0 || value === 0) return figure(value);
  const ratio = value / Math[higher ? "max" : "min"](...peers.map((peer) => valueOf(peer, of)));
  const short = (x) => x.toFixed(x < 10 ? 1 : 0);
  return `${figure(value)} (${ratio >= 1 ? `${short(ratio)}×` : `1/${short(1 / ratio)}`})`;
}

function printTable() {
  const rows = [
    ["", ...MEASURES.map(({ title }) => title)],
    ...systems.map((system) => [
      label(system),
      ...MEASURES.map((measure) => cell(system, measure)),
    ]),
  ];
  const widths = rows[0].map((_, column) => Math.max(...rows.map((row) => row[column].length)));
  rows.splice(
    1,
    0,
    widths.map((width) => "-".repeat(width)),
  );
  for (const row of rows)
    console.log(`| ${row.map((text, i) => text.padEnd(widths[i])).join(" | ")} |`);
  if (systems.includes("rouse-script")) {
    const paced = (way) => figure(valueOf("rouse-script", (line) => line.paced_ms[way]));
    console.log(
      `\nThree commands of 5 ms: ${paced("rouse")} ms as steps, ${paced("sh")} ms under plain sh.`,
    );
  }
  for (const { peer, throughput } of lines) {
    const { other } = throughput.cpu_pct;
    if (other > 25)
      console.error(`${peer}: other processes used ${Math.round(other)}% of a core; run it again.`);
  }
}

const WIDTH = 450,
  NAMES = 150,
  LONGEST = 230,
  ROW = 20;
const HEIGHT = (systems.length + 2.5) * ROW;

function panel({ title, of, higher }, index) {
  const values = systems.map((system) => valueOf(system, of));
  const most = Math.max(...values.filter(Number.isFinite));
  const bars = systems.map((system, row) => {
    const value = values[row];
    const [y, length] = [(row + 1.5) * ROW, Math.max(1, LONGEST * Math.min(1, value / most))];
    return (
      `<text x="${NAMES - 8}" y="${y + 12}" text-anchor="end">${label(system)}</text>` +
      `<rect x="${NAMES}" y="${y}" width="${length.toFixed(1)}" height="15" fill="${isRouse(system) ? "#1f6feb" : "#9aa4af"}"/>` +
      `<text x="${(NAMES + length + 6).toFixed(1)}" y="${y + 12}">${figure(value)}</text>`
    );
  });
  return `<g transform="translate(${(index % 2) * WIDTH} ${(index >> 1) * HEIGHT})">
<text x="${NAMES}" y="${ROW}"><tspan font-weight="bold">${title}</tspan> (${higher ? "more" : "less"} is better)</text>
${bars.join("\n")}
</g>`;
}

printTable();
if (process.argv[2])
  fs.writeFileSync(
    process.argv[2],
    `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${2 * WIDTH} ${2 * HEIGHT}" font-family="sans-serif" font-size="12">
<rect width="100%" height="100%" fill="white"/>
${MEASURES.slice(0, 4).map(panel).join("\n")}
</svg>\n`,
  );
