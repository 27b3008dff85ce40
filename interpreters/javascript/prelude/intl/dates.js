// `Intl.DateTimeFormat`, in the Gregorian calendar.

import { bestPattern, combine, tokens } from "./date_pattern.js";
import { Service, between, data, join, literal, readOptions, resolveLocale, unsupported } from "./locale.js";
import { offsetAt, resolveZone, zoneText } from "./zones.js";

const numeric = (letter) => ({ numeric: letter, "2-digit": letter.repeat(2) });
const named = (letter) => ({ short: letter.repeat(3), long: letter.repeat(4), narrow: letter.repeat(5) });

/** For each option that asks for a field, the symbol of each of its values. */
const SYMBOLS = {
  weekday: named("E"),
  era: named("G"),
  year: numeric("y"),
  month: { ...numeric("M"), ...named("M") },
  day: numeric("d"),
  hour: numeric("H"),
  minute: numeric("m"),
  second: numeric("s"),
  timeZoneName: { short: "z", long: "zzzz", shortOffset: "O", longOffset: "OOOO" },
};
const HOUR_LETTERS = { h11: "K", h12: "h", h23: "H", h24: "k" };
const STYLES = ["full", "long", "medium", "short"];
const RULES = {
  ...Object.fromEntries(Object.entries(SYMBOLS).map(([name, values]) => [name, Object.keys(values)])),
  fractionalSecondDigits: between(1, 3),
  dateStyle: STYLES,
  timeStyle: STYLES,
  hour12: Boolean,
  hourCycle: Object.keys(HOUR_LETTERS),
  timeZone: String,
  calendar: ["gregory"],
  numberingSystem: ["latn"],
  formatMatcher: ["best fit"],
};

const DATE = ["year", "month", "day"];
const TIME = ["hour", "minute", "second"];
/** For each way to format a date: the options that it needs one of, and else its default fields. */
export const USES = {
  format: { needs: ["date", "time"], defaults: DATE },
  toLocaleString: { needs: ["date", "time"], defaults: [...DATE, ...TIME] },
  toLocaleDateString: { needs: ["date"], defaults: DATE, refuses: "timeStyle" },
  toLocaleTimeString: { needs: ["time"], defaults: TIME, refuses: "dateStyle" },
};
const KINDS = { date: ["weekday", ...DATE], time: [...TIME, "fractionalSecondDigits"] };

function hourCycleOf({ hour12, hourCycle }, locale) {
  if (hour12 === undefined) return hourCycle ?? locale.hourCycle;
  if (!hour12) return "h23";
  return locale.region === "JP" ? "h11" : "h12";
}

function fieldPattern(locale, options, use, hour) {
  if (!use.needs.some((kind) => KINDS[kind].some((name) => options[name]))) {
    for (const name of use.defaults) options[name] = "numeric";
  }
  const symbols = Object.entries(SYMBOLS).map(([name, values]) => values[options[name]] ?? "");
  return bestPattern(locale, symbols.join("").replaceAll("H", hour) + "S".repeat(options.fractionalSecondDigits ?? 0));
}

function stylePattern(locale, options, use, hour) {
  const clash = [...Object.keys(SYMBOLS), "fractionalSecondDigits", use.refuses].find((name) => options[name]);
  if (clash) throw new TypeError(`\`${clash}\` cannot be used here with \`dateStyle\` or \`timeStyle\``);
  const patterns = data(`${locale}/dates`);
  const [date, time] = [patterns.date[options.dateStyle], patterns.time[options.timeStyle]];
  const pattern = date && time ? combine(patterns.both[options.dateStyle], time, date) : (date ?? time);
  const symbols = tokens(pattern).map((token) => token.symbol ?? "").join("");
  if (!time || symbols.includes(hour)) return pattern;
  return bestPattern(locale, symbols.replace(/[aB]/g, "").replace(/[hHKk]/g, hour));
}

export class DateTimeFormat extends Service {
  #locale;
  #options;
  #tokens;
  #data;

  constructor(locales, given, use = USES.format) {
    super();
    const locale = (this.#locale = resolveLocale(locales));
    const { hour12, ...options } = readOptions(given, RULES);
    const hourCycle = hourCycleOf({ ...options, hour12 }, locale);
    const hour = HOUR_LETTERS[hourCycle];
    const choose = options.dateStyle || options.timeStyle ? stylePattern : fieldPattern;
    // Node writes a plain space where CLDR has a narrow one, since programs parse these texts.
    this.#tokens = tokens(choose(locale.id, options, use, hour).replaceAll("\u202f", " "));
    if (this.#tokens.some(({ field, symbol }) => symbol && (!field || symbol[0] === "B"))) {
      throw unsupported(`this combination of fields in \`${locale.tag}\``);
    }
    this.#data = data(`${locale.id}/dates`);
    this.#options = { ...options, timeZone: resolveZone(options.timeZone) };
    const token = this.#tokens.find(({ field }) => field === "hour");
    if (token) {
      token.symbol = hour.repeat(token.symbol.length);
      Object.assign(this.#options, { hourCycle, hour12: hourCycle === "h11" || hourCycle === "h12" });
    }
  }

  get format() {
    return (date) => join(this.formatToParts(date));
  }

  formatToParts(date = Date.now()) {
    const time = new Date(Number(date)).getTime();
    if (Number.isNaN(time)) throw new RangeError("Invalid time value");
    const local = new Date(time + offsetAt(this.#options.timeZone, time)[0] * 1000);
    return this.#tokens.map(({ field, symbol, text }) =>
      field ? { type: field, value: this.#text(symbol, local, time) } : literal(text),
    );
  }

  #text(symbol, local, time) {
    const { length } = symbol;
    const pad = (number) => `${number}`.padStart(length, "0");
    const width = { 4: "wide", 5: "narrow", 6: "short" }[length] ?? "abbreviated";
    const context = symbol[0] === "L" || symbol[0] === "c" ? "stand-alone" : "format";
    const [year, hour] = [local.getUTCFullYear(), local.getUTCHours()];
    switch (symbol[0]) {
      case "G":
        return this.#data.eras[width][year > 0 ? 1 : 0];
      case "y":
        return pad((year > 0 ? year : 1 - year) % (length === 2 ? 100 : Infinity));
      case "M":
      case "L":
        return length < 3 ? pad(local.getUTCMonth() + 1) : this.#data.months[context][width][local.getUTCMonth()];
      case "E":
      case "c":
        return this.#data.days[context][width][local.getUTCDay()];
      case "d":
        return pad(local.getUTCDate());
      case "a":
        return this.#data.periods[hour < 12 ? 0 : 1].replaceAll("\u202f", " ");
      case "h":
        return pad(hour % 12 || 12);
      case "K":
        return pad(hour % 12);
      case "H":
        return pad(hour);
      case "k":
        return pad(hour || 24);
      case "m":
        return pad(local.getUTCMinutes());
      case "s":
        return pad(local.getUTCSeconds());
      case "S":
        return `${local.getUTCMilliseconds()}`.padStart(3, "0").slice(0, length);
      default:
        return zoneText(this.#locale.id, this.#options.timeZone, time, symbol);
    }
  }

  formatRange() {
    throw unsupported("`formatRange`");
  }

  resolvedOptions() {
    return { locale: this.#locale.tag, calendar: "gregory", numberingSystem: "latn", ...this.#options };
  }
}
