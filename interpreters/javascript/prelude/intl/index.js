// `Intl`, and the methods that QuickJS has but that ignore their locale.

import { define } from "../native.js";
import { Collator, Segmenter } from "./collator.js";
import { DateTimeFormat, USES } from "./dates.js";
import { resolveLocale, unsupported } from "./locale.js";
import { NumberFormat } from "./numbers.js";
import { ListFormat, PluralRules, RelativeTimeFormat } from "./phrases.js";

/** The oldest classes of `Intl` may be called without `new`. */
const callable = (Class) => new Proxy(Class, { apply: (_, self, [locales, options]) => new Class(locales, options) });

/** Keeps the formatters that a method has made, as scripts call such methods in loops. */
function cached(make) {
  const MAX_KEPT = 64;
  const kept = new Map();
  return (locales, options) => {
    let key = `${locales}`;
    if (options !== undefined) {
      key += options === null ? " null" : "";
      for (const name in options) key += ` ${name}:${typeof options[name]}:${options[name]}`;
    }
    if (!kept.has(key)) {
      if (kept.size === MAX_KEPT) kept.clear();
      kept.set(key, make(locales, options));
    }
    return kept.get(key);
  };
}

function changeCase(text, locales, isUpper) {
  const { language } = resolveLocale(locales);
  if (language === "el" && isUpper) throw unsupported("`toLocaleUpperCase` in Greek");
  if (language !== "tr") return isUpper ? text.toUpperCase() : text.toLowerCase();
  if (isUpper) return text.replaceAll("i", "İ").toUpperCase();
  return text.replace(/İ|I\u0307/g, "i").replaceAll("I", "ı").toLowerCase();
}

export function installIntl() {
  const Intl = {};
  define(Intl, { ListFormat, PluralRules, RelativeTimeFormat, Segmenter });
  for (const Class of [Collator, DateTimeFormat, NumberFormat]) define(Intl, { [Class.name]: callable(Class) });
  define(globalThis, { Intl });

  const numbers = cached((locales, options) => new NumberFormat(locales, options).format);
  for (const { prototype } of [Number, BigInt]) {
    define(prototype, {
      toLocaleString(locales, options) {
        return numbers(locales, options)(prototype.valueOf.call(this));
      },
    });
  }

  for (const name of ["toLocaleString", "toLocaleDateString", "toLocaleTimeString"]) {
    const dates = cached((locales, options) => new DateTimeFormat(locales, options, USES[name]).format);
    define(Date.prototype, {
      [name](locales, options) {
        return Number.isNaN(this.getTime()) ? "Invalid Date" : dates(locales, options)(this);
      },
    });
  }

  for (const name of ["toString", "toTimeString"]) {
    const unnamed = Date.prototype[name];
    define(Date.prototype, {
      [name]() {
        return unnamed.call(this).replace("GMT+0000", "$& (Coordinated Universal Time)");
      },
    });
  }

  for (const prototype of [Array.prototype, Object.getPrototypeOf(Uint8Array.prototype)]) {
    define(prototype, {
      toLocaleString(locales, options) {
        return Array.from(this, (item) => item?.toLocaleString(locales, options)).join();
      },
    });
  }

  const collators = cached((locales, options) => new Collator(locales, options).compare);
  let usual;
  define(String.prototype, {
    localeCompare(other, locales, options) {
      const isUsual = locales === undefined && options === undefined;
      return (isUsual ? (usual ??= collators()) : collators(locales, options))(this, other);
    },
    toLocaleLowerCase(locales) {
      return changeCase(`${this}`, locales, false);
    },
    toLocaleUpperCase(locales) {
      return changeCase(`${this}`, locales, true);
    },
  });
}
