// `URL` and `URLSearchParams`. The parsing is in src/native/url.rs.

import { native, wellFormed } from "./native.js";

// prettier-ignore
const PARTS = [
  "href", "origin", "protocol", "username", "password", "host", "hostname", "port", "pathname",
  "search", "hash",
];

/** Gives parameters the query of their URL, and the function that writes their changes back. */
let bind;

const parseQuery = (query) => native.parseQuery(wellFormed(query).replace(/^\?/, ""));

export class URLSearchParams {
  #pairs = [];
  #changed;

  static {
    bind = (params, query, changed) => {
      params.#pairs = parseQuery(query);
      params.#changed = changed;
      return params;
    };
  }

  constructor(from = "") {
    if (typeof from !== "object" || from === null) {
      this.#pairs = parseQuery(from);
      return;
    }
    for (const pair of Symbol.iterator in from ? from : Object.entries(from)) {
      const parts = typeof pair === "object" ? [...pair] : [];
      if (parts.length !== 2) throw new TypeError("each pair must be [name, value]");
      this.append(...parts);
    }
  }

  get size() {
    return this.#pairs.length;
  }

  append(name, value) {
    this.#pairs.push([wellFormed(name), wellFormed(value)]);
    this.#changed?.();
  }

  delete(name, value) {
    const matches = matcher(name, value);
    this.#pairs = this.#pairs.filter((pair) => !matches(pair));
    this.#changed?.();
  }

  get(name) {
    return this.#pairs.find(matcher(name))?.[1] ?? null;
  }

  getAll(name) {
    return this.#pairs.filter(matcher(name)).map((pair) => pair[1]);
  }

  has(name, value) {
    return this.#pairs.some(matcher(name, value));
  }

  set(name, value) {
    const matches = matcher(name);
    const first = this.#pairs.find(matches);
    if (!first) return this.append(name, value);
    first[1] = wellFormed(value);
    this.#pairs = this.#pairs.filter((pair) => pair === first || !matches(pair));
    this.#changed?.();
  }

  sort() {
    this.#pairs.sort(([a], [b]) => (a > b) - (a < b));
    this.#changed?.();
  }

  forEach(callback, self) {
    for (const [name, value] of this) callback.call(self, value, name, this);
  }

  *entries() {
    for (let index = 0; index < this.#pairs.length; index++) yield [...this.#pairs[index]];
  }

  *keys() {
    for (const [name] of this) yield name;
  }

  *values() {
    for (const [, value] of this) yield value;
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return this.#pairs.map((pair) => pair.map((text) => native.encodeQuery(text)).join("=")).join("&");
  }

  get [Symbol.toStringTag]() {
    return "URLSearchParams";
  }
}

function matcher(name, value) {
  const [wanted, having] = [wellFormed(name), value === undefined ? value : wellFormed(value)];
  return (pair) => pair[0] === wanted && (having === undefined || pair[1] === having);
}

const parse = (url, base) => native.parseUrl(wellFormed(url), base === undefined ? base : wellFormed(base));

export class URL {
  #parts;
  #params;

  static {
    PARTS.forEach((part, index) => {
      const get = function () {
        return this.#parts[index];
      };
      const set = function (value) {
        this.#change(part, value);
        if (this.#params) this.#bind(this.#params);
      };
      const accessors = part === "origin" ? { get } : { get, set };
      Object.defineProperty(this.prototype, part, { ...accessors, enumerable: true, configurable: true });
    });
  }

  static canParse(url, base) {
    return parse(url, base) !== undefined;
  }

  static parse(url, base) {
    return URL.canParse(url, base) ? new URL(url, base) : null;
  }

  constructor(url, base) {
    this.#parts = parse(url, base) ?? invalid(url);
  }

  #change(part, value) {
    this.#parts = native.changeUrl(this.href, part, wellFormed(value)) ?? invalid(value);
  }

  #bind(params) {
    return bind(params, this.search, () => this.#change("search", params));
  }

  get searchParams() {
    return (this.#params ??= this.#bind(new URLSearchParams()));
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }

  get [Symbol.toStringTag]() {
    return "URL";
  }
}

function invalid(input) {
  throw Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", input: `${input}` });
}
