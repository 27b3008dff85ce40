// `structuredClone`.

const ERRORS = { EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };

export function structuredClone(value, options) {
  if (options?.transfer?.length) throw new TypeError("`transfer` is not supported");
  return clone(value, new Map());
}

function clone(value, copies) {
  if (typeof value === "function" || typeof value === "symbol") throw uncloneable(typeof value);
  if (typeof value !== "object" || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const copy = shell(value, copies);
  copies.set(value, copy);
  if (value instanceof Map) {
    for (const [key, item] of value) copy.set(clone(key, copies), clone(item, copies));
  } else if (value instanceof Set) {
    for (const item of value) copy.add(clone(item, copies));
  } else if (value instanceof Error) {
    put(copy, "stack", value.stack, false);
    if ("cause" in value) put(copy, "cause", clone(value.cause, copies), false);
  } else if (Array.isArray(copy) || copy.constructor === Object) {
    for (const key of Object.keys(value)) put(copy, key, clone(value[key], copies), true);
  }
  return copy;
}

// An assignment would take the key `__proto__` for the prototype.
const put = (object, key, value, enumerable) =>
  Object.defineProperty(object, key, { value, enumerable, writable: true, configurable: true });

/** A copy that lacks only the values inside it. */
function shell(value, copies) {
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Error) return new (ERRORS[value.name] ?? Error)(value.message);
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (ArrayBuffer.isView(value)) {
    const length = value.length ?? value.byteLength;
    return new globalThis[kind](clone(value.buffer, copies), value.byteOffset, length);
  }
  switch (kind) {
    case "Object":
      return {};
    case "Map":
    case "Set":
      return new globalThis[kind]();
    case "Date":
    case "RegExp":
      return new globalThis[kind](value);
    case "ArrayBuffer":
      return value.slice(0);
    case "BigInt":
    case "Boolean":
    case "Number":
    case "String":
      return Object(value.valueOf());
    default:
      throw uncloneable(kind);
  }
}

const uncloneable = (kind) => new DOMException(`a ${kind} could not be cloned`, "DataCloneError");
