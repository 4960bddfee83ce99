// Numbers, times and users' text, as people read them.

/** @type {[string, number][]} */
const UNITS = [
  ["d", 86_400_000],
  ["h", 3_600_000],
  ["min", 60_000],
  ["s", 1000],
];

// Control characters but tab and line ends, and those that reorder the text around them.
const UNSEEN = /(?!\r\n|[\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu;

const numbers = new Intl.NumberFormat("en");
let skew = 0;

/**
 * Relative times go by the daemon's clock, where the browser's is clearly another.
 * @param {string | null} date An HTTP Date header, which has whole seconds.
 */
export function setClock(date) {
  const ahead = Date.parse(date ?? "") + 500 - Date.now();
  skew = Math.abs(ahead) > 5000 ? ahead : 0;
}

export function now() {
  return Date.now() + skew;
}

/** @param {string} text */
export function visible(text) {
  return text.replace(UNSEEN, (character) => {
    const code = character.charCodeAt(0).toString(16);
    return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
  });
}

/** @param {string} text @param {number} length */
export function excerpt(text, length) {
  const line = text.slice(0, length).replace(/\s+/g, " ").trim();
  return text.trimEnd().length > length ? `${line.replace(/[\ud800-\udbff]$/, "")}…` : line;
}

/** One of the protocol's names, such as `in_doubt`. @param {string} name */
export function words(name) {
  return name.replaceAll("_", " ");
}

/** @param {number} value */
export function number(value) {
  return numbers.format(value);
}

/** @param {number} value @param {string} noun */
export function count(value, noun) {
  return `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** The daemon stops counting a backlog at 10,000. @param {number} value */
export function backlogSize(value) {
  return value === 10_000 ? "10,000+" : number(value);
}

/** @param {number} bytes */
export function size(bytes) {
  if (bytes < 1024) return count(bytes, "byte");
  const large = bytes >= 1024 ** 2;
  return `${Number((bytes / 1024 ** (large ? 2 : 1)).toFixed(1))} ${large ? "MiB" : "KiB"}`;
}

/** @param {number} ms @param {number} parts How many units to give at most. */
export function duration(ms, parts = 2) {
  if (parts > 1 && ms < 1000) return `${Math.max(0, Math.round(ms))} ms`;
  if (parts > 1 && ms < 10_000) return `${Number((ms / 1000).toFixed(1))} s`;
  const first = UNITS.findIndex(([, length]) => ms >= length);
  const said = [];
  for (const [unit, length] of UNITS.slice(first, first + parts)) {
    if (ms >= length) said.push(`${number(Math.floor(ms / length))} ${unit}`);
    ms %= length;
  }
  return said.join(" ") || "0 s";
}

/** @param {Time} time */
export function relative(time) {
  const ahead = Date.parse(time) - now();
  if (ahead >= 1000) return `in ${duration(ahead, ahead < 3_600_000 ? 1 : 2)}`;
  return ahead > -5000 ? "just now" : `${duration(-ahead, 1)} ago`;
}

/** YYYY-MM-DD HH:MM:SS in the browser's zone. @param {Time | number} time */
export function local(time) {
  const date = new Date(time);
  const shifted = new Date(date.getTime() - date.getTimezoneOffset() * 60_000);
  return shifted.toISOString().slice(0, -5).replace("T", " ");
}

/** As `local`, less the date if it is today's. @param {Time | number} time */
export function clock(time) {
  const text = local(time);
  return text.startsWith(local(now()).slice(0, 11)) ? text.slice(11) : text;
}

/** @param {Address} address */
export function program({ site, application, service }) {
  return `${site}:${application === "." ? "" : `${application}/`}${service}`;
}

/** The first of `total` names, and how many follow. @param {string[]} first @param {number} total */
export function names(first, total) {
  const others = total > first.length ? `, and ${total - first.length} more` : "";
  return first.join(", ") + others;
}
