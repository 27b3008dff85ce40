// node train.mjs MODULE FOLDER SCRIPT…
// Runs each script on an interpreter that counts its own branches, and writes the counts into the folder.
// Every tool answers with its arguments.

import { readFileSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { WASI } from "node:wasi";

const [modulePath, folder, ...scripts] = process.argv.slice(2);
const interpreter = new WebAssembly.Module(readFileSync(modulePath));

/** @param {string} script @returns {Buffer} */
function profileOf(script) {
  const bytes = (at, size) => Buffer.from(exports.memory.buffer, at, size);
  const text = (at, size) => bytes(at, size).toString();
  const offer = (value) => (at, capacity) => {
    const size = Buffer.byteLength(value);
    if (size <= capacity) bytes(at, size).write(value);
    return size;
  };
  const fail = (at, size) => {
    throw new Error(`${script} failed: ${text(at, size)}`);
  };
  const echo = (request) => (Array.isArray(request) ? request.map(echo) : { ok: request.args });
  let reply = Buffer.of();
  const answer = (value) => (reply = Buffer.from(JSON.stringify(value))).length;
  let calls = 0n;
  const started = [];
  const pieces = [];

  const wasi = new WASI({ version: "preview1", args: [basename(script)] });
  const { exports } = new WebAssembly.Instance(interpreter, {
    wasi_snapshot_preview1: wasi.wasiImport,
    strategy_script_v1: {
      source: offer(readFileSync(script, "utf8")),
      input: offer('{"size":1000}'),
      resolve: (at, size) => answer({ ok: text(at, size) }),
      note: () => {},
      cell_number: () => 1n,
      raise: fail,
    },
    strategy_v1: {
      dispatch: (at, size) => answer(echo(JSON.parse(text(at, size)))),
      call_start: (at, size) => {
        started.push([++calls, JSON.parse(text(at, size))]);
        return calls;
      },
      call_wait: (_timeout, sizeAt) => {
        const [number, request] = started.shift();
        bytes(sizeAt, 4).writeUInt32LE(answer(echo(request)));
        return number;
      },
      call_cancel: () => {},
      reply: (at) => reply.copy(bytes(at, reply.length)),
      output: () => {},
      fail,
    },
    training: { write: (at, size) => pieces.push(at ? Buffer.from(bytes(at, size)) : Buffer.alloc(size)) },
  });
  wasi.initialize({ exports: { memory: exports.memory } });
  exports.initialize();
  exports._start();
  if (exports.write_profile() !== 0) throw new Error(`${script} left no profile`);
  return Buffer.concat(pieces);
}

for (const script of scripts) {
  writeFileSync(join(folder, `${basename(script)}.profraw`), profileOf(script));
}
