// `Intl.NumberFormat`, over CLDR's patterns.

import { native } from "../native.js";
import { DIGIT_RULES, digitOptions, magnitude, operand, round, shift, toDecimal } from "./digits.js";
import { Service, WIDTHS, data, fill, join, literal, readOptions, resolveLocale, unsupported } from "./locale.js";

const RULES = {
  ...DIGIT_RULES,
  style: ["decimal", "percent", "currency", "unit"],
  currency(code) {
    if (/^[a-z]{3}$/i.test(code)) return `${code}`.toUpperCase();
    throw new RangeError(`Invalid currency code : ${code}`);
  },
  currencyDisplay: ["symbol", "narrowSymbol", "code", "name"],
  currencySign: ["standard", "accounting"],
  unit: String,
  unitDisplay: WIDTHS,
  notation: ["standard", "compact", "scientific", "engineering"],
  compactDisplay: ["short", "long"],
  signDisplay: ["auto", "always", "exceptZero", "negative", "never"],
  useGrouping: [true, false, "auto", "always", "min2"],
  numberingSystem: ["latn"],
};

const DIGITS = /[#0][#0,.]*/;
/** CLDR sets a currency apart from a digit, unless it ends in a symbol or a space. */
const NEEDS_SPACE = /[^\p{S}\p{Z}]/u;

export class NumberFormat extends Service {
  #locale;
  #options;
  #data;
  #pattern;
  #symbols;
  #currency;
  #compact;
  /** For a unit or a currency's name, the text around the number by its plural form. */
  #names;

  constructor(locales, given) {
    super();
    const locale = (this.#locale = resolveLocale(locales));
    const options = { style: "decimal", notation: "standard", signDisplay: "auto", ...readOptions(given, RULES) };
    const { style, notation } = options;
    const isCompact = notation === "compact";
    const numbers = (this.#data = data(`${locale.id}/numbers`));
    this.#symbols = numbers.symbols;
    this.#pattern = style === "percent" ? numbers.percent : numbers.decimal;
    if (isCompact) this.#compact = numbers.compact[options.compactDisplay ?? "short"];
    const isPlainOnly = style === "percent" || options.currencySign === "accounting";
    if (notation !== "standard" && (isPlainOnly || (style === "unit" && !isCompact))) {
      throw unsupported(`the notation \`${notation}\` with this style`);
    }

    let places = style === "percent" ? [0, 0] : [0, 3];
    if (style === "currency") {
      this.#useCurrency(options);
      places = Array(2).fill(data("currencyDigits")[options.currency] ?? 2);
    } else if (style === "unit") {
      if (!options.unit) throw new TypeError("Unit is required with unit style.");
      const units = data(`${locale.id}/units`)[(options.unitDisplay ??= "short")];
      if (!Object.hasOwn(units, options.unit)) throw unsupported(`the unit \`${options.unit}\``);
      this.#names = units[options.unit];
      if (options.unit === "percent" && options.unitDisplay !== "long" && !isCompact) {
        [this.#pattern, this.#names] = [numbers.percent, undefined];
      }
    }
    if (options.useGrouping === true) options.useGrouping = "always";
    options.useGrouping ??= isCompact ? "min2" : "auto";
    this.#options = digitOptions(options, ...places, isCompact);
  }

  #useCurrency(options) {
    const { currency: code } = options;
    if (!code) throw new TypeError("Currency code is required with currency style.");
    const display = (options.currencyDisplay ??= "symbol");
    const sign = (options.currencySign ??= "standard");
    const own = data(`${this.#locale.id}/currencySymbols`)[code] ?? {};
    const { decimal, group, currencyDecimal, currencyGroup } = this.#symbols;
    this.#symbols = {
      ...this.#symbols,
      decimal: own.decimal ?? currencyDecimal ?? decimal,
      group: own.group ?? currencyGroup ?? group,
    };
    if (display === "name") {
      if (options.notation !== "standard") throw unsupported("a currency's name in this notation");
      this.#names = data(`${this.#locale.id}/currencyNames`)[code];
      if (!this.#names) throw unsupported(`the name of the currency \`${code}\``);
      return;
    }
    this.#currency = { code, symbol: own.symbol, narrowSymbol: own.narrow ?? own.symbol }[display] ?? code;
    this.#pattern = own.pattern ?? this.#data[options.signDisplay === "never" ? "standard" : sign];
    this.#compact &&= this.#data.compact.currency;
  }

  get format() {
    return (value) => join(this.formatToParts(value));
  }

  formatToParts(value) {
    const { style, notation } = this.#options;
    let number = toDecimal(value);
    let [parts, pattern, power] = [undefined, this.#pattern, 0];
    if (number.special) {
      parts = [{ type: number.special, value: this.#symbols[number.special] }];
    } else {
      const exact = style === "percent" ? shift(number, 2) : number;
      let size = magnitude(exact);
      number = round(shift(exact, -(power = this.#power(size))), this.#options);
      // Rounding can carry into the next power, as 999,999 does into 1M.
      if (notation !== "standard" && number.digits && magnitude(number) + power > size) {
        number = round(shift(exact, -(power = this.#power(++size))), this.#options);
      }
      parts = this.#digits(number);
      if (this.#compact && power) pattern = this.#compactPattern(size, number);
      else if (notation === "scientific" || notation === "engineering") parts.push(...this.#exponent(power));
    }
    parts = this.#surround(parts, pattern, this.#sign(number));
    if (!this.#names) return parts;

    const form = number.special ? "other" : this.#plural(number, power);
    const name = this.#names[form] ?? this.#names.other;
    if (style === "unit") return fill(name, [parts], "unit");
    const { named } = this.#data;
    return fill((named[form] ?? named.other ?? "{0} {1}").replace("{1}", name), [parts], "currency");
  }

  #plural(number, power) {
    const whole = power ? round(shift(number, power), this.#options) : number;
    return native.plural(this.#locale.tag, operand(whole), false);
  }

  /** The power of ten that the notation takes out of a number of this magnitude. */
  #power(size) {
    const { notation } = this.#options;
    if (notation === "scientific") return size;
    if (notation === "engineering") return Math.floor(size / 3) * 3;
    if (!this.#compact) return 0;
    const known = Math.min(size, this.#compact.length - 1);
    const pattern = this.#compact[known]?.other ?? "0";
    return pattern === "0" ? 0 : known + 1 - /0+/.exec(pattern)[0].length;
  }

  #compactPattern(size, number) {
    const forms = this.#compact[Math.min(size, this.#compact.length - 1)];
    const exactly = operand(number) === "1" && !number.negative ? forms[1] : undefined;
    return exactly ?? forms[this.#plural(number, 0)] ?? forms.other;
  }

  #digits({ whole, fraction }) {
    const { useGrouping } = this.#options;
    const least = { auto: this.#data.minimumGrouping, always: 1, min2: 2 }[useGrouping];
    const parts = [];
    let end = whole.length;
    if (useGrouping && end >= 3 + least) {
      // In India, the groups after the first have two digits.
      const later = this.#pattern.includes(",##,") ? 2 : 3;
      for (let size = 3; end > size; end -= size, size = later) {
        const digits = { type: "integer", value: whole.slice(end - size, end) };
        parts.unshift({ type: "group", value: this.#symbols.group }, digits);
      }
    }
    parts.unshift({ type: "integer", value: whole.slice(0, end) });
    if (fraction) parts.push({ type: "decimal", value: this.#symbols.decimal }, { type: "fraction", value: fraction });
    return parts;
  }

  #exponent(power) {
    return [
      { type: "exponentSeparator", value: this.#symbols.exponential },
      ...(power < 0 ? [{ type: "exponentMinusSign", value: this.#symbols.minusSign }] : []),
      { type: "exponentInteger", value: `${Math.abs(power)}` },
    ];
  }

  #sign({ negative, digits, special }) {
    const isZero = digits === 0n || special === "nan";
    switch (this.#options.signDisplay) {
      case "auto":
        return negative ? "-" : "";
      case "always":
        return negative ? "-" : "+";
      case "exceptZero":
        return isZero ? "" : negative ? "-" : "+";
      case "negative":
        return negative && !isZero ? "-" : "";
      default:
        return "";
    }
  }

  /** Puts the digits in a pattern such as `¤#,##0.00;(¤#,##0.00)`. */
  #surround(digits, patterns, sign) {
    if (!sign && patterns === this.#data.decimal) return digits;
    const [positive, negative = `-${positive}`] = patterns.split(";");
    let pattern = sign ? negative : positive;
    if (sign === "+" && !negative.includes("-")) pattern = `-${positive}`;
    const [before, after] = pattern.split(DIGITS).map((affix) => this.#affix(affix, sign));
    // A word can stand for the whole number, as the French "mille" does.
    if (!after) return before;
    const space = (part, letter, neighbour) =>
      part?.type === "currency" && NEEDS_SPACE.test(part.value.at(letter)) && /\d/.test(neighbour.value)
        ? [literal("\u00a0")]
        : [];
    return [...before, ...space(before.at(-1), -1, digits[0]), ...digits, ...space(after[0], 0, digits.at(-1)), ...after];
  }

  #affix(affix, sign) {
    const { minusSign, plusSign, percentSign } = this.#symbols;
    return (affix.match(/[-¤%]|\s+|[^-¤%\s]+(?:\s[^-¤%\s]+)*/g) ?? []).map((token) => {
      if (token === "¤") return { type: "currency", value: this.#currency };
      if (token === "%") return { type: this.#options.style === "unit" ? "unit" : "percentSign", value: percentSign };
      if (token === "-") return sign === "+" ? { type: "plusSign", value: plusSign } : { type: "minusSign", value: minusSign };
      return /^[\s()]+$/.test(token) ? literal(token) : { type: "compact", value: token.replaceAll("'", "") };
    });
  }

  formatRange() {
    throw unsupported("`formatRange`");
  }

  resolvedOptions() {
    return { locale: this.#locale.tag, numberingSystem: "latn", ...this.#options };
  }
}
