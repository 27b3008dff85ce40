// Files, the environment and the monotonic clock.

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

let environment;

export const process = {
  get env() {
    return (environment ??= Object.fromEntries(native.environment()));
  },
};

export const performance = { now: () => native.elapsed() };
