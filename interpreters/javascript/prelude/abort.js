// `AbortController` and `AbortSignal`.

import { schedule } from "./loop.js";

const INTERNAL = Symbol();
let abort;

export class AbortSignal {
  #aborted = false;
  #reason;
  #listeners = new Set();
  onabort = null;

  constructor(key) {
    if (key !== INTERNAL) throw new TypeError("Illegal constructor");
  }

  static {
    abort = (signal, reason = new DOMException("This operation was aborted", "AbortError")) => {
      if (signal.#aborted) return;
      signal.#aborted = true;
      signal.#reason = reason;
      const event = { type: "abort", target: signal, currentTarget: signal };
      for (const listener of [signal.onabort, ...signal.#listeners]) {
        if (listener !== signal.onabort && !signal.#listeners.has(listener)) continue;
        try {
          if (typeof listener === "function") listener.call(signal, event);
          else listener?.handleEvent(event);
        } catch (error) {
          // It fails the run, but only once the other listeners have cancelled their calls.
          Promise.reject(error);
        }
      }
    };
  }

  static abort(reason) {
    const signal = new AbortSignal(INTERNAL);
    abort(signal, reason);
    return signal;
  }

  static timeout(delay) {
    if (typeof delay !== "number" || !(delay >= 0)) {
      throw new TypeError("a timeout must be a number of milliseconds");
    }
    const signal = new AbortSignal(INTERNAL);
    const reason = () => new DOMException("The operation was aborted due to timeout", "TimeoutError");
    schedule(() => abort(signal, reason()), delay, { holds: false });
    return signal;
  }

  static any(signals) {
    const signal = new AbortSignal(INTERNAL);
    for (const source of signals) {
      if (source.aborted) abort(signal, source.reason);
      else source.addEventListener("abort", () => abort(signal, source.reason));
    }
    return signal;
  }

  get aborted() {
    return this.#aborted;
  }

  get reason() {
    return this.#reason;
  }

  throwIfAborted() {
    if (this.#aborted) throw this.#reason;
  }

  addEventListener(type, listener, options) {
    if (type !== "abort" || options?.signal?.aborted) return;
    this.#listeners.add(listener);
    options?.signal?.addEventListener("abort", () => this.#listeners.delete(listener));
  }

  removeEventListener(type, listener) {
    if (type === "abort") this.#listeners.delete(listener);
  }

  get [Symbol.toStringTag]() {
    return "AbortSignal";
  }
}

export class AbortController {
  #signal = new AbortSignal(INTERNAL);

  get signal() {
    return this.#signal;
  }

  abort(reason) {
    abort(this.#signal, reason);
  }

  get [Symbol.toStringTag]() {
    return "AbortController";
  }
}
