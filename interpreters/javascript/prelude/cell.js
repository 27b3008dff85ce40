// What a REPL's cell needs beyond a script: global variables, and a clean start.

import { resetLoop } from "./loop.js";
import { refreshGiven } from "./system.js";
import { exactNames } from "./tools.js";

const { defineProperty, hasOwn } = Object;

/** The names that this cell is the first to declare. */
let added = [];

/** src/source/globals.rs writes calls to this. */
export function declare(variables, hoisted) {
  for (const name of variables) {
    if (hasOwn(globalThis, name)) continue;
    globalThis[name] = undefined;
    added.push(name);
  }
  for (const [name, value, isRenamed] of hoisted) {
    if (isRenamed) defineProperty(value, "name", { value: name });
    globalThis[name] = value;
  }
}

export function beginCell() {
  added = [];
  exactNames.clear();
  refreshGiven();
}

export function endCell(hasFailed) {
  resetLoop(hasFailed);
  if (!hasFailed) return;
  // A variable that the cell never came to set must not read as `undefined` in the next.
  for (const name of added) {
    if (globalThis[name] === undefined) delete globalThis[name];
  }
}
