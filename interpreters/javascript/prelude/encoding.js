// `TextEncoder` and `TextDecoder`.

import { native, wellFormed } from "./native.js";

export function bytesOf(data, complaint = "expected bytes: use `new TextEncoder().encode(text)`") {
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw new TypeError(complaint);
}

export class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(text = "") {
    return native.encode(wellFormed(text));
  }

  encodeInto(text, target) {
    const bytes = this.encode(text);
    let written = Math.min(bytes.length, target.length);
    while ((bytes[written] & 0xc0) === 0x80) written--;
    const whole = bytes.subarray(0, written);
    target.set(whole);
    return { read: new TextDecoder("utf-8", { ignoreBOM: true }).decode(whole).length, written };
  }
}

export class TextDecoder {
  #encoding;
  #fatal;
  #ignoreBOM;
  #stream;

  constructor(label = "utf-8", options) {
    this.#encoding = native.encodingName(wellFormed(label));
    this.#fatal = Boolean(options?.fatal);
    this.#ignoreBOM = Boolean(options?.ignoreBOM);
  }

  get encoding() {
    return this.#encoding;
  }

  get fatal() {
    return this.#fatal;
  }

  get ignoreBOM() {
    return this.#ignoreBOM;
  }

  decode(data = new Uint8Array(), options) {
    const bytes = bytesOf(data, "`decode` takes an ArrayBuffer or a view of one");
    this.#stream ??= native.decoder(this.#encoding, this.#fatal, this.#ignoreBOM);
    const last = !options?.stream;
    const text = this.#stream(bytes, last);
    if (last || text === undefined) this.#stream = undefined;
    if (text === undefined) throw new TypeError(`the data is not valid ${this.#encoding}`);
    return text;
  }
}
