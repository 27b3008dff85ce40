// Calls through the gate: `tool`, `tools`, `metric` and `event`.

import { AbortSignal } from "./abort.js";
import { Site } from "./errors.js";
import { calls } from "./loop.js";
import { define, native } from "./native.js";

export class ToolError extends Error {
  constructor(message, { kind = "failed", tool, maybe_applied, retry_after_ms, data } = {}) {
    super(message);
    this.kind = kind;
    this.tool = tool;
    this.maybe_applied = maybe_applied ?? false;
    this.retry_after_ms = retry_after_ms ?? null;
    this.data = data ?? null;
  }
}
define(ToolError.prototype, { name: "ToolError" });

const toolError = (tool, error) => new ToolError(error.message, { ...error, tool });

// A call's promise inherits from this, so that a forgotten `await` is an error and not `undefined`.
const UNAWAITED = Object.create(
  new Proxy(Object.create(Promise.prototype), {
    get(promise, key, receiver) {
      if (typeof key === "symbol") return Reflect.get(promise, key, receiver);
      throw new TypeError(`\`${key}\` was read from a tool call and not its value: add \`await\``);
    },
  }),
  Object.getOwnPropertyDescriptors(Promise.prototype),
);

function call(name, args, options, findTool) {
  const site = new Site();
  const promise = new Promise((resolve, reject) => {
    if (typeof name !== "string") throw new TypeError("a tool's name must be a string");
    const { signal, raw } = checked(options);
    signal?.throwIfAborted();
    const tool = findTool ? findTool(name) : name;
    const seq = native.callStart(tool, args === undefined ? {} : args, raw === true);
    const cancel = () => {
      // In a later cell of a REPL, the number is another call's.
      if (calls.get(seq)?.settle === settle && calls.delete(seq)) native.callCancel(seq);
      const { reason } = signal;
      reject(reason instanceof DOMException ? site.blame(reason) : reason);
    };
    const settle = (reply) => {
      signal?.removeEventListener("abort", cancel);
      if (reply.error) reject(site.blame(toolError(tool, reply.error)));
      else resolve(reply.ok);
    };
    calls.set(seq, { tool, site, settle });
    signal?.addEventListener("abort", cancel);
  });
  return Object.setPrototypeOf(promise, UNAWAITED);
}

const NO_OPTIONS = {};

function checked(options) {
  if (options === undefined) return NO_OPTIONS;
  const isKnown = (key) => key === "signal" || key === "raw";
  if (Object.getPrototypeOf(options ?? 0) !== Object.prototype || !Object.keys(options).every(isKnown)) {
    throw new TypeError("a call takes one object of arguments, and then only `{ signal, raw }`");
  }
  if (options.signal != null && !(options.signal instanceof AbortSignal)) {
    throw new TypeError("`signal` must be an AbortSignal");
  }
  return options;
}

export const tool = (name, args, options) => call(name, args, options);

export const exactNames = new Map();

/** The tool that `tools.SERVER.NAME` means, where `_` stands for what no identifier can hold. */
function exactName(name) {
  // The host has no answer while the server is down, so it is asked again at the next call.
  const exact = exactNames.get(name) ?? valueOf(name, native.resolveTool(name));
  exactNames.set(name, exact);
  return exact ?? name;
}

function namespace(path, isExact) {
  const invoke = (args, options) => {
    if (path) return call(path, args, options, isExact ? undefined : exactName);
    throw new TypeError("`tools` is not a function: make calls at once with `Promise.all`");
  };
  return new Proxy(invoke, {
    get(_, key) {
      if (key === Symbol.toPrimitive) return () => `tools.${path}`;
      // `await` and JSON look for these on any value, which must not call a tool.
      if (typeof key === "symbol" || key === "then" || key === "toJSON") return undefined;
      return path ? namespace(`${path}.${key}`, false) : namespace(key, /[^\w$]/.test(key));
    },
  });
}

export const tools = namespace("", false);

function valueOf(tool, reply) {
  if (reply.error) throw toolError(tool, reply.error);
  return reply.ok;
}

const report = (tool, args) => void valueOf(tool, native.dispatch(tool, args));

export const metric = (name, value) => report("report.metric", { name, value });
export const event = (name, data = {}) => report("report.event", { name, data });
