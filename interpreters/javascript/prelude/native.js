// The functions of src/native. No script sees them.

export const native = globalThis.native;
delete globalThis.native;

/** Adds properties as the built-in ones are: replaceable, and not listed by `Object.keys`. */
export function define(target, properties) {
  for (const [name, value] of Object.entries(properties)) {
    Object.defineProperty(target, name, { value, writable: true, configurable: true });
  }
}

/** A value as a string that Rust can take, with U+FFFD for any lone surrogate. */
export const wellFormed = (value) => `${value}`.toWellFormed();
