// Locales, their data, and the reading of options. Whatever is not supported throws.

import { native } from "../native.js";

const pieces = new Map();

/** A piece of the data that cldr/extract.mjs wrote. */
export function data(key) {
  if (!pieces.has(key)) pieces.set(key, native.localeData(key));
  return pieces.get(key);
}

export const unsupported = (what) => new RangeError(`${what} is not supported in this sandbox`);

const tagsOf = (locales) => (typeof locales === "string" ? [locales] : Array.from(locales ?? []));

function find(text) {
  const [, language, region] = /^([a-z]{2})(?:-([a-z]{2}))?$/i.exec(text) ?? [];
  const tag = language?.toLowerCase() + (region ? `-${region.toUpperCase()}` : "");
  const found = data("locales")[tag];
  return found && { ...found, tag, language: tag.slice(0, 2) };
}

/** The first locale that is asked for. To fall back to a later one would change the answer. */
export function resolveLocale(locales) {
  const [first = "en-US"] = tagsOf(locales);
  // No locale has this name, so in Node it gives the default one, and scripts rely on that.
  const found = find(first === "default" ? "en-US" : first);
  if (found) return found;
  const error = unsupported(`the locale \`${first}\``);
  error.help = `these are: ${Object.keys(data("locales")).join(" ")}`;
  throw error;
}

/** What all the classes of `Intl` share. */
export class Service {
  static supportedLocalesOf(locales) {
    return tagsOf(locales).map(find).filter(Boolean).map((locale) => locale.tag);
  }
}

/**
 * Reads options by their rules: the list of allowed values, or a function that converts one.
 * Those that are undefined are left out.
 */
export function readOptions(options, rules) {
  if (options === null) throw new TypeError("options must be an object");
  const read = {};
  for (const name in Object(options)) {
    const value = options[name];
    if (value === undefined || name === "localeMatcher") continue;
    const rule = Object.hasOwn(rules, name) ? rules[name] : undefined;
    if (!rule) throw unsupported(`the option \`${name}\``);
    if (Array.isArray(rule) && !rule.includes(value)) {
      throw new RangeError(`\`${name}\` cannot be \`${value}\` here, only ${rule.join(", ")}`);
    }
    read[name] = Array.isArray(rule) ? value : rule(value, name);
  }
  return read;
}

export const between = (least, most) => (value, name) => {
  if (value >= least && value <= most) return Math.floor(value);
  throw new RangeError(`${name} value is out of range.`);
};

export const WIDTHS = ["long", "short", "narrow"];

/** Fills the `{0}` and `{1}` of a pattern with lists of parts. */
export function fill(pattern, values, type = "literal") {
  return pattern.split(/\{(\d)\}/).flatMap((text, index) => {
    if (index % 2) return values[text];
    // The space around a unit is not a part of it.
    const [, before, word, after] = type === "literal" ? ["", text] : /^(\s*)(.*?)(\s*)$/.exec(text);
    return [literal(before), { type, value: word }, literal(after)].filter((part) => part.value);
  });
}

export const literal = (value) => ({ type: "literal", value });

export function join(parts) {
  let text = "";
  for (const part of parts) text += part.value;
  return text;
}
