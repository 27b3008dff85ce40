// Calls through the gate: `tool`, `tools`, `metric` and `event`.

import { AbortSignal } from "./abort.js";
import { blame } from "./errors.js";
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

function forgotAwait(key) {
  throw new TypeError(`\`${key}\` was read from a tool call and not its value: add \`await\``);
}

// A call's promise inherits from this, so that a forgotten `await` is an error and not `undefined`.
native.setCallPrototype(
  Object.create(
    new Proxy(Object.create(Promise.prototype), {
      get: (promise, key, receiver) =>
        typeof key === "symbol" ? Reflect.get(promise, key, receiver) : forgotAwait(key),
      has: (promise, key) => key in promise || (typeof key === "string" && forgotAwait(key)),
    }),
    Object.getOwnPropertyDescriptors(Promise.prototype),
  ),
);

function call(name, args, options, findTool) {
  const promise = native.callPromise();
  try {
    if (typeof name !== "string") throw new TypeError("a tool's name must be a string");
    const { signal, raw } = options === undefined ? NO_OPTIONS : checked(options);
    signal?.throwIfAborted();
    const tool = findTool ? findTool(name) : name;
    const seq = native.callStart(tool, args === undefined ? {} : args, raw === true);
    const call = { tool, site: native.currentSite(), promise, settle };
    calls.set(seq, call);
    if (signal) cancelOn(signal, seq, call);
  } catch (error) {
    native.reject(promise, error);
  }
  return promise;
}

function settle(call, reply) {
  if (reply.error) native.reject(call.promise, blame(call.site, toolError(call.tool, reply.error)));
  else native.fulfil(call.promise, reply.ok);
}

function cancelOn(signal, seq, call) {
  const cancel = () => {
    // In a later cell of a REPL, the number is another call's.
    if (calls.get(seq) === call && calls.delete(seq)) native.callCancel(seq);
    const { reason } = signal;
    native.reject(call.promise, reason instanceof DOMException ? blame(call.site, reason) : reason);
  };
  call.settle = (call, reply) => {
    signal.removeEventListener("abort", cancel);
    settle(call, reply);
  };
  signal.addEventListener("abort", cancel);
}

const NO_OPTIONS = { signal: undefined, raw: false };

function checked(options) {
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
  let exact = exactNames.get(name);
  // The host has no answer while the server is down, so it is asked again at the next call.
  if (!exact) exactNames.set(name, (exact = valueOf(name, native.resolveTool(name))));
  return exact ?? name;
}

function namespace(path, isExact) {
  const invoke = (args, options) => {
    if (path) return call(path, args, options, isExact ? undefined : exactName);
    throw new TypeError("`tools` is not a function: make calls at once with `Promise.all`");
  };
  const members = new Map();
  return new Proxy(invoke, { get: (_, key) => members.get(key) ?? member(members, path, key) });
}

function member(members, path, key) {
  if (key === Symbol.toPrimitive) return () => `tools.${path}`;
  // `await` and JSON look for these on any value, which must not call a tool.
  if (typeof key === "symbol" || key === "then" || key === "toJSON") return undefined;
  const found = path ? namespace(`${path}.${key}`, false) : namespace(key, /[^\w$]/.test(key));
  members.set(key, found);
  return found;
}

export const tools = namespace("", false);

function valueOf(tool, reply) {
  if (reply.error) throw toolError(tool, reply.error);
  return reply.ok;
}

const report = (tool, args) => void valueOf(tool, native.dispatch(tool, args));

export const metric = (name, value) => report("report.metric", { name, value });
export const event = (name, data = {}) => report("report.event", { name, data });
