// The parts of src/native/json.rs that are easier to say in JavaScript.

const { parse } = JSON;

export const parseExactly = (text) =>
  parse(text, (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source)
      ? BigInt(source)
      : value,
  );

const refused = (why) => ["refused", why];

/** For an object that is not plain: `["value", another]`, `["entries", pairs]`, or a refusal. */
export function jsonForm(value) {
  if (typeof value === "function") return refused("is a function");
  if (value instanceof Promise) return refused("is a promise: add `await`, or `await Promise.all`");
  if (value instanceof Date && Number.isNaN(value.getTime())) return refused("is an invalid date");
  if (typeof value.toJSON === "function") {
    const form = value.toJSON();
    if (form !== value) return ["value", form];
  }
  if (value instanceof Map) return mapForm(value);
  if (value instanceof Set || Array.isArray(value)) return ["value", [...value]];
  if (value instanceof Error) return ["value", { name: value.name, message: value.message, ...value }];
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) {
    return refused("is binary: use `Array.from`, or a Uint8Array's `toBase64` or `toHex`");
  }
  if (Symbol.iterator in value) return refused("is an iterator: spread it into an array");
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  return kind === "Object" ? ["entries", Object.entries(value)] : refused(`is a ${kind}`);
}

function mapForm(map) {
  const keys = new Set();
  for (const key of map.keys()) {
    if (!["string", "number", "bigint", "boolean"].includes(typeof key)) {
      return refused("is a Map with a key that is not a string, a number or a boolean");
    }
    if (keys.has(`${key}`)) return refused(`is a Map with two keys that both become "${key}"`);
    keys.add(`${key}`);
  }
  return ["entries", [...map]];
}
