// Prints Node's answers to a script of this folder: `node answers.mjs SCRIPT [ROUNDS]`.

import { readFileSync } from "node:fs";

const [script, rounds] = process.argv.slice(2);
if (script === "intl.js" && !process.versions.cldr.startsWith("48.")) {
  throw new Error(`this needs a Node with CLDR 48, such as 20.20.2, and not ${process.versions.cldr}`);
}
process.env.TZ = "UTC";
const AsyncFunction = (async () => {}).constructor;
const results = await new AsyncFunction("input", readFileSync(script, "utf8"))({ rounds: Number(rounds) });
console.log(`[\n${results.map(([, answer]) => JSON.stringify(answer)).join(",\n")}\n]`);
