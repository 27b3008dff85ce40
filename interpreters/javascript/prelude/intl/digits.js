// Exact decimal numbers, and their rounding as ECMA-402 defines it.

import { between } from "./locale.js";

// prettier-ignore
const MODES = [
  "ceil", "floor", "expand", "trunc", "halfCeil", "halfFloor", "halfExpand", "halfTrunc", "halfEven",
];

export const DIGIT_RULES = {
  minimumIntegerDigits: between(1, 21),
  minimumFractionDigits: between(0, 100),
  maximumFractionDigits: between(0, 100),
  minimumSignificantDigits: between(1, 21),
  maximumSignificantDigits: between(1, 21),
  roundingMode: MODES,
  roundingPriority: ["auto"],
  roundingIncrement: [1],
  trailingZeroDisplay: ["auto", "stripIfInteger"],
};

/** `digits` times ten to the `exponent`. What is not finite has `special` in place of digits. */
export function toDecimal(value) {
  const isExact = typeof value === "bigint" || (typeof value === "string" && /^-?\d+(\.\d+)?$/.test(value));
  const number = Number(value);
  const negative = number < 0 || Object.is(number, -0);
  if (!isExact && !Number.isFinite(number)) return { negative, special: number ? "infinity" : "nan" };
  const [, whole, fraction = "", power = 0] = /(\d+)(?:\.(\d+))?(?:e(.+))?/.exec(isExact ? value : number);
  return { negative, digits: BigInt(whole + fraction), exponent: power - fraction.length };
}

/** The power of ten of the first digit. */
export const magnitude = ({ digits, exponent }) => (digits ? `${digits}`.length - 1 + exponent : 0);

export const shift = (number, places) => ({ ...number, exponent: number.exponent + places });

/** The options on digits, completed with the defaults of a style. */
export function digitOptions(options, least, most, isCompact) {
  let { minimumFractionDigits: min, maximumFractionDigits: max } = options;
  const { minimumSignificantDigits, maximumSignificantDigits } = options;
  const common = { minimumIntegerDigits: 1, roundingMode: "halfExpand", ...options };
  if (minimumSignificantDigits || maximumSignificantDigits) {
    [min, max] = [minimumSignificantDigits ?? 1, maximumSignificantDigits ?? 21];
    if (min > max) throw new RangeError("maximumSignificantDigits value is out of range.");
    return { ...common, minimumSignificantDigits: min, maximumSignificantDigits: max };
  }
  if (isCompact && min === undefined && max === undefined) return common;
  min ??= Math.min(least, max ?? least);
  max ??= Math.max(most, min);
  if (min > max) throw new RangeError("maximumFractionDigits value is out of range.");
  return { ...common, minimumFractionDigits: min, maximumFractionDigits: max };
}

/** Rounds a number, and adds its text as `whole` and `fraction`. */
export function round(number, options) {
  const { minimumSignificantDigits: least, maximumSignificantDigits: most } = options;
  // With no option on digits, a compact number has no fraction but to show a second digit.
  const places = most
    ? most - 1 - magnitude(number)
    : (options.maximumFractionDigits ?? Math.max(1 - magnitude(number), 0));
  const rounded = roundTo(number, -places, options.roundingMode);

  const { digits, exponent } = rounded;
  const text = exponent >= 0 ? `${digits * 10n ** BigInt(exponent)}` : `${digits}`.padStart(1 - exponent, "0");
  const point = text.length + Math.min(exponent, 0);
  let fraction = text.slice(point).replace(/0+$/, "");
  if (fraction || options.trailingZeroDisplay !== "stripIfInteger") {
    fraction = fraction.padEnd(most ? least - 1 - magnitude(rounded) : options.minimumFractionDigits, "0");
  }
  rounded.whole = text.slice(0, point).padStart(options.minimumIntegerDigits, "0");
  rounded.fraction = fraction;
  return rounded;
}

function roundTo({ negative, digits, exponent }, last, mode) {
  if (exponent >= last) return { negative, digits, exponent };
  const unit = 10n ** BigInt(last - exponent);
  const [kept, rest] = [digits / unit, digits % unit];
  const isHalf = mode.startsWith("half");
  const away = { ceil: !negative, floor: negative, expand: true, trunc: false, even: kept % 2n === 1n };
  const up = isHalf && rest * 2n !== unit ? rest * 2n > unit : rest && away[mode.replace("half", "").toLowerCase()];
  return { negative, digits: up ? kept + 1n : kept, exponent: last };
}

/** A rounded number as plural rules read it, where 1 and 1.0 differ. */
export const operand = ({ whole, fraction }) => (fraction ? `${whole}.${fraction}` : whole);
