// Usage: node bundle.mjs FOLDER. Joins the modules that tsc has written there into library.js.
// Finding and loading them one by one would add a fifth to a worker's start. The entry points stay
// files of their own, so that Node finds the names that they export.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { argv, chdir } from "node:process";

const LIBRARY = "library.js";
const ENTRY_POINTS = ["index.js", "testing.js", "opentelemetry.js"];

const compiled = (file, loader) =>
  readFileSync(file, "utf8").replaceAll(/\brequire\("\.\/([\w-]+)"\)/g, `${loader}("$1")`);

chdir(argv[2]);
const inner = readdirSync(".").filter(
  (file) => file.endsWith(".js") && file !== LIBRARY && !ENTRY_POINTS.includes(file),
);
// The parentheses tell V8 to compile a function at once, so that it is not parsed twice.
const definitions = inner.map(
  (file) => `"${file.slice(0, -3)}": (function (exports) {\n${compiled(file, "rouseModule")}}),`,
);
writeFileSync(
  LIBRARY,
  `"use strict";
const rouseDefinitions = {
${definitions.join("\n")}
};
const rouseExports = {};
function rouseModule(name) {
    if (!rouseExports[name]) rouseDefinitions[name]((rouseExports[name] = {}));
    return rouseExports[name];
}
module.exports = rouseModule;
`,
);
for (const file of ENTRY_POINTS) writeFileSync(file, compiled(file, `require("./${LIBRARY}")`));
for (const file of inner) rmSync(file);
