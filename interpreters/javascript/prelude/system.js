// Files, the input, the environment and the monotonic clock.

import { bytesOf } from "./encoding.js";
import { native, wellFormed } from "./native.js";

function checked(path) {
  if (typeof path !== "string") throw new TypeError("a path must be a string");
  return path;
}

export const files = {
  read_file(path, encoding) {
    if (encoding !== undefined && typeof encoding !== "string") {
      throw new TypeError("an encoding must be a string, such as 'windows-1252' or 'bytes'");
    }
    return native.readFile(checked(path), encoding);
  },
  write_file(path, content, encoding = "utf-8") {
    if (!/^utf-?8$/i.test(encoding)) throw new TypeError("`write_file` replaces a file, in UTF-8");
    const bytes = typeof content === "string" ? native.encode(wellFormed(content)) : content;
    native.writeFile(checked(path), bytesOf(bytes, "a file's content must be a string or bytes"));
  },
  list_dir: (path) => native.listDir(checked(path)),
};

let input;
let environment;
let isEnvironmentRead = false;

/** Describes the global `input`, which is parsed only if the script reads it. */
export const inputProperty = {
  get: () => (input ??= [native.input()])[0],
  set: (value) => (input = [value]),
  configurable: true,
};

export const process = {
  get env() {
    if (!isEnvironmentRead) environment = { ...environment, ...Object.fromEntries(native.environment()) };
    isEnvironmentRead = true;
    return environment;
  },
};

/** Each of a REPL's cells has its own input, and may bring more variables. */
export function refreshGiven() {
  input = undefined;
  isEnvironmentRead = false;
}

export const performance = { now: () => native.elapsed() };
