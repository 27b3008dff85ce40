// Finds a locale's pattern for the fields that are asked for, by the matching of Unicode's UTS 35.
// A skeleton, such as `yMMMd`, names fields and their widths. A pattern, `MMM d, y`, lays them out.

import { data, unsupported } from "./locale.js";

// prettier-ignore
const FIELD_OF = {
  G: "era", y: "year", M: "month", L: "month", E: "weekday", c: "weekday", d: "day",
  a: "dayPeriod", B: "dayPeriod", h: "hour", H: "hour", K: "hour", k: "hour", m: "minute",
  s: "second", S: "fractionalSecond", z: "timeZoneName", v: "timeZoneName", O: "timeZoneName",
};
const FIELDS = [...new Set(Object.values(FIELD_OF))];
const DATE_FIELDS = FIELDS.slice(0, 5);
const APPEND_KEYS = { era: "Era", year: "Year", weekday: "Day-Of-Week", timeZoneName: "Timezone" };

/** How unlike its field's usual letter each other letter is. */
const VARIANTS = { L: 1, c: 2, B: 3, K: 1, H: 10, k: 11, v: 2, O: 1 };
const MISSING = 0x1000;
const EXTRA = 0x10000;

/** Splits a pattern into `{ field, symbol }` and `{ text }`. */
export function tokens(pattern) {
  return (pattern.match(/([a-zA-Z])\1*|(?:'[^']*'|[^a-zA-Z'])+/g) ?? []).map((token) => {
    if (/^[a-zA-Z]/.test(token)) return { field: FIELD_OF[token[0]], symbol: token };
    return { text: token.replace(/'('?)/g, "$1") };
  });
}

const isNumeric = (symbol) => /^([ydhHKkmsS]+|[MLc]{1,2})$/.test(symbol);

/** A place on a line, where symbols that look alike lie close. */
function rank(symbol) {
  const variant = (VARIANTS[symbol[0]] ?? 0) * 0x10;
  if (isNumeric(symbol)) return 0x100 + variant + symbol.length;
  return -0x100 - variant - ({ 4: 4, 5: 1, 6: 2 }[symbol.length] ?? 3);
}

/** The symbols of a skeleton or a pattern, by their fields. */
function symbolsOf(pattern) {
  const symbols = {};
  for (const symbol of pattern.replace(/'[^']*'/g, "").match(/([a-zA-Z])\1*/g)) symbols[FIELD_OF[symbol[0]]] = symbol;
  if (/[hK]/.test(symbols.hour ?? "")) symbols.dayPeriod ??= "a";
  else if (symbols.hour) delete symbols.dayPeriod;
  return symbols;
}

const candidatesByLocale = new Map();

function candidates(locale) {
  if (candidatesByLocale.has(locale)) return candidatesByLocale.get(locale);
  const { date, time, skeletons } = data(`${locale}/dates`);
  const all = new Map();
  const bases = new Set();
  const add = (skeleton, pattern, isListed) => {
    const symbols = symbolsOf(skeleton);
    const ordered = FIELDS.map((field) => symbols[field]).filter(Boolean);
    const base = ordered.map((symbol) => (isNumeric(symbol) ? symbol[0] : rank(symbol))).join();
    if (!isListed && bases.has(base)) return;
    bases.add(base);
    const ranks = FIELDS.map((field) => symbols[field] && rank(symbols[field]));
    all.set(ordered.join(""), { pattern, symbols, ranks, isListed, letter: ordered[0][0] });
  };
  for (const pattern of [..."GyMEdaHmsSv", ...Object.values(date), ...Object.values(time)]) add(pattern, pattern, false);
  for (const [skeleton, pattern] of skeletons) add(skeleton, pattern, true);
  // Of two that match equally well, ICU takes the first in this order.
  const sorted = [...all.values()].sort((a, b) => (a.letter > b.letter) - (a.letter < b.letter));
  candidatesByLocale.set(locale, sorted);
  return sorted;
}

/** The candidate that is closest to these of the wanted fields, and the fields that it lacks. */
function closest(locale, wanted, fields) {
  const ranks = FIELDS.map((field) => fields.includes(field) && rank(wanted[field]));
  let best = { distance: Infinity };
  for (const candidate of candidates(locale)) {
    let [distance, mask] = [0, 0];
    for (let index = 0; index < ranks.length; index++) {
      const [mine, its] = [ranks[index], candidate.ranks[index]];
      if (mine && !its) mask |= 1 << index;
      distance += mine && its ? Math.abs(mine - its) : mine ? MISSING : its ? EXTRA : 0;
    }
    if (distance < best.distance || (distance === best.distance && mask > best.mask)) {
      best = { candidate, distance, mask };
    }
  }
  return { ...best, missing: FIELDS.filter((_, index) => best.mask & (1 << index)) };
}

/** Gives a candidate's fields the widths that are wanted, but where the locale has chosen one. */
function adjust({ pattern, symbols, isListed }, wanted) {
  return pattern.replace(/'[^']*'|([a-zA-Z])\1*/g, (symbol, letter) => {
    const field = FIELD_OF[letter];
    const want = wanted[field];
    if (!want || field === "minute" || field === "second") return symbol;
    const listed = isListed ? (symbols[field] ?? "") : undefined;
    const length = field === "weekday" ? Math.max(want.length, 3) : want.length;
    const isChosen = listed !== undefined && (listed.length === length || isNumeric(listed) !== isNumeric(symbol));
    const keepsLetter = ["month", "weekday", "year"].includes(field);
    return (keepsLetter ? letter : want[0]).repeat(isChosen ? symbol.length : length);
  });
}

/** A pattern for fields of the date alone or the time alone, adding those that none has. */
function assemble(locale, wanted, fields) {
  if (fields.length === 0) return "";
  let { candidate, missing } = closest(locale, wanted, fields);
  let pattern = adjust(candidate, wanted);
  if (missing.includes("fractionalSecond") && wanted.second) {
    const { decimal } = data(`${locale}/numbers`).symbols;
    pattern = pattern.replace(/'[^']*'|(s+)/g, (all, s) => (s ? s + decimal + wanted.fractionalSecond : all));
    missing = missing.filter((field) => field !== "fractionalSecond");
  }
  while (missing.length > 0) {
    const next = closest(locale, wanted, missing);
    const found = missing.findLast((field) => !next.missing.includes(field));
    const glue = data(`${locale}/dates`).append[APPEND_KEYS[found]];
    if (!glue) throw unsupported("this combination of fields");
    pattern = combine(glue, pattern, adjust(next.candidate, wanted));
    missing = next.missing;
  }
  return pattern;
}

export const combine = (glue, ...patterns) => glue.replace(/\{(\d)\}/g, (_, index) => patterns[index]);

export function bestPattern(locale, skeleton) {
  const wanted = symbolsOf(skeleton);
  if (wanted.minute && wanted.fractionalSecond) wanted.second ??= "s";
  const fields = FIELDS.filter((field) => wanted[field]);
  const whole = closest(locale, wanted, fields);
  if (whole.distance < EXTRA && whole.missing.length === 0) return adjust(whole.candidate, wanted);

  const date = assemble(locale, wanted, fields.filter((field) => DATE_FIELDS.includes(field)));
  const time = assemble(locale, wanted, fields.filter((field) => !DATE_FIELDS.includes(field)));
  if (!date || !time) return date + time;
  const style = { 4: wanted.weekday ? "full" : "long", 3: "medium" }[wanted.month?.length] ?? "short";
  return combine(data(`${locale}/dates`).both[style], time, date);
}
