// `Intl.PluralRules`, `Intl.RelativeTimeFormat` and `Intl.ListFormat`.

import { native } from "../native.js";
import { DIGIT_RULES, digitOptions, operand, round, toDecimal } from "./digits.js";
import { Service, WIDTHS, data, fill, join, literal, readOptions, resolveLocale } from "./locale.js";
import { NumberFormat } from "./numbers.js";

export class PluralRules extends Service {
  #options;

  constructor(locales, given) {
    super();
    const options = readOptions(given, { ...DIGIT_RULES, type: ["cardinal", "ordinal"] });
    this.#options = { locale: resolveLocale(locales).tag, type: "cardinal", ...digitOptions(options, 0, 3) };
  }

  select(value) {
    const { locale, type } = this.#options;
    const number = toDecimal(Number(value));
    return number.special ? "other" : native.plural(locale, operand(round(number, this.#options)), type === "ordinal");
  }

  resolvedOptions() {
    return { ...this.#options };
  }
}

const styled = (name, style) => (style === "long" ? name : `${name}-${style}`);

export class RelativeTimeFormat extends Service {
  #options;
  #units;
  #numbers;
  #plurals;

  constructor(locales, given) {
    super();
    const { id, tag } = resolveLocale(locales);
    const options = readOptions(given, { style: WIDTHS, numeric: ["always", "auto"], numberingSystem: ["latn"] });
    this.#options = { locale: tag, style: "long", numeric: "always", numberingSystem: "latn", ...options };
    this.#units = data(`${id}/relative`);
    this.#numbers = new NumberFormat(tag);
    this.#plurals = new PluralRules(tag);
  }

  format(value, unit) {
    return join(this.formatToParts(value, unit));
  }

  formatToParts(value, units) {
    const [number, unit] = [Number(value), `${units}`.replace(/s$/, "")];
    if (!Number.isFinite(number)) throw new RangeError("a relative time must be a finite number");
    const texts = this.#units[styled(unit, this.#options.style)];
    if (!texts?.words) throw new RangeError(`Invalid unit argument for format() '${units}'`);
    const word = this.#options.numeric === "auto" && texts.words[number];
    if (word) return [literal(word)];
    const forms = number < 0 || Object.is(number, -0) ? texts.past : texts.future;
    const digits = this.#numbers.formatToParts(Math.abs(number)).map((part) => ({ ...part, unit }));
    return fill(forms[this.#plurals.select(number)] ?? forms.other, [digits]);
  }

  resolvedOptions() {
    return { ...this.#options };
  }
}

const LIST_TYPES = { conjunction: "standard", disjunction: "or", unit: "unit" };

/** Spanish changes "y" and "o" before a word that starts with the same sound. */
function inSpanish(pattern, next) {
  if (/^(i|hi(?![ae]))/i.test(next)) return pattern.replace(" y ", " e ");
  return /^(o|ho|8|11( |$))/i.test(next) ? pattern.replace(" o ", " u ") : pattern;
}

export class ListFormat extends Service {
  #options;
  #patterns;

  constructor(locales, given) {
    super();
    const { id, tag } = resolveLocale(locales);
    const options = readOptions(given, { type: Object.keys(LIST_TYPES), style: WIDTHS });
    this.#options = { locale: tag, type: "conjunction", style: "long", ...options };
    this.#patterns = data(`${id}/lists`)[styled(LIST_TYPES[this.#options.type], this.#options.style)];
  }

  format(list) {
    return join(this.formatToParts(list));
  }

  formatToParts(list = []) {
    const items = [...list];
    if (items.some((item) => typeof item !== "string")) throw new TypeError("a list must be of strings");
    return items.flatMap((value, index) => {
      const element = [{ type: "element", value }];
      if (index === 0) return element;
      const isLast = index === items.length - 1;
      const pattern = this.#patterns[items.length === 2 ? 2 : isLast ? "end" : index === 1 ? "start" : "middle"];
      return fill(isLast && this.#options.locale.startsWith("es") ? inSpanish(pattern, value) : pattern, [[], element]);
    });
  }

  resolvedOptions() {
    return { ...this.#options };
  }
}
