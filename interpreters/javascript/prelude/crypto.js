// `crypto`: random values, UUIDs, digests and HMAC.

import { bytesOf } from "./encoding.js";
import { native } from "./native.js";

const HASHES = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];
const secrets = new WeakMap();

function named(algorithm, known) {
  const name = `${algorithm?.name ?? algorithm}`.toUpperCase();
  if (known.includes(name)) return name;
  throw new DOMException(`\`${name}\` is not supported here, only ${known.join(", ")}`, "NotSupportedError");
}

function sign(algorithm, key, data, usage) {
  named(algorithm, ["HMAC"]);
  if (!secrets.has(key)) throw new TypeError("the key must come from `await crypto.subtle.importKey`");
  if (!key.usages.includes(usage)) {
    throw new DOMException(`the key was not imported to ${usage}`, "InvalidAccessError");
  }
  return native.hmac(key.algorithm.hash.name, secrets.get(key), bytesOf(data));
}

const subtle = {
  async digest(algorithm, data) {
    return native.digest(named(algorithm, HASHES), bytesOf(data)).buffer;
  },

  async importKey(format, data, algorithm, extractable, usages) {
    named(format, ["RAW"]);
    const name = named(algorithm, ["HMAC"]);
    const hash = { name: named(algorithm.hash, HASHES) };
    const secret = bytesOf(data).slice();
    const length = secret.length * 8;
    if (length === 0 || (algorithm.length ?? length) !== length) {
      throw new DOMException("the key is empty, or not of the given length", "DataError");
    }
    const key = { type: "secret", extractable, algorithm: { name, hash, length }, usages: [...usages] };
    secrets.set(key, secret);
    return key;
  },

  async sign(algorithm, key, data) {
    return sign(algorithm, key, data, "sign").buffer;
  },

  async verify(algorithm, key, signature, data) {
    const [right, given] = [sign(algorithm, key, data, "verify"), bytesOf(signature)];
    const difference = right.reduce((bits, byte, index) => bits | (byte ^ given[index]), 0);
    return right.length === given.length && difference === 0;
  },
};

export const crypto = {
  subtle,

  getRandomValues(array) {
    if (!ArrayBuffer.isView(array) || !/int/i.test(array[Symbol.toStringTag])) {
      throw new DOMException("`getRandomValues` fills an array of integers", "TypeMismatchError");
    }
    if (array.byteLength > 65536) {
      throw new DOMException("`getRandomValues` gives at most 65,536 bytes", "QuotaExceededError");
    }
    bytesOf(array).set(native.randomBytes(array.byteLength));
    return array;
  },

  randomUUID() {
    const bytes = native.randomBytes(16);
    bytes[6] = (bytes[6] & 0x0f) | 0x40;
    bytes[8] = (bytes[8] & 0x3f) | 0x80;
    return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },
};
