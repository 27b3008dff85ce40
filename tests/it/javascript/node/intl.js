// `Intl` over random options. `input.rounds` is how many cases each locale gets of each kind.

const LOCALES = `cs da de de-AT de-CH el en en-US en-AU en-CA en-GB en-IE en-IN en-NZ en-SG en-ZA es es-AR
  es-CO es-MX es-US fi fr fr-BE fr-CA fr-CH hi hu id it ja ko nb nl nl-BE pl pt pt-PT ro ru sv-SE tr uk vi zh-CN`;
const ZONES = `UTC America/New_York America/Los_Angeles America/Sao_Paulo America/St_Johns Europe/London
  Europe/Dublin Europe/Berlin Europe/Kyiv Asia/Kolkata Asia/Kathmandu Asia/Tokyo asia/shanghai Africa/Lagos
  Australia/Sydney Australia/Lord_Howe Pacific/Auckland Pacific/Honolulu US/Central Etc/GMT+5`;
const WORDS = "a A ä Ä b z Z å ö o ch h i I ı ß ss é e E ñ n file2 file10 a-b ab я Я ё あ ア 中 啊 한 _x 1".split(" ");
const NUMBERS = [0, -0, 1, -1, 2, 5, 21, 0.5, 1.005, 2.5, -2.675, 0.000123, 999.9996, 1000, 1234, 12345.678];
NUMBERS.push(999999, -1234567.891, 1e6, 2e9, 1.5e12, 1e21, NaN, -Infinity, 12345678901234567n);

let state = 1;
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
const pick = (list) => list[Math.floor(random() * list.length)];
const maybe = (chance, list) => (random() < chance ? pick(list) : undefined);
const words = (text) => text.split(/\s+/);
const [DIGITS, WIDTHS, STYLES] = ["numeric 2-digit", "long short narrow", "full long medium short"].map(words);

function dateOptions() {
  const common = { timeZone: pick(words(ZONES)), hourCycle: maybe(0.3, ["h12", "h23"]) };
  if (random() < 0.3) return { ...common, dateStyle: maybe(0.7, STYLES), timeStyle: maybe(0.7, STYLES) };
  const date = pick(["", "", "y", "M", "d", "E", "yM", "Md", "MdE", "dE", "yMd", "yMd", "yMd", "yMdE", "GyMd"]);
  const time = pick(["", "", "", "h", "hm", "hm", "hms", "hms", "ms", "hmsS"]);
  const field = (letter, values) => ((date + time).includes(letter) ? pick(values) : undefined);
  return {
    ...common,
    era: field("G", WIDTHS),
    year: field("y", DIGITS),
    month: field("M", [...DIGITS, ...WIDTHS]),
    day: field("d", DIGITS),
    weekday: field("E", WIDTHS),
    hour: field("h", DIGITS),
    minute: field("m", DIGITS),
    second: field("s", DIGITS),
    fractionalSecondDigits: field("S", [1, 2, 3]),
    timeZoneName: maybe(0.3, words("short long shortOffset longOffset")),
  };
}

function numberOptions() {
  const style = pick(words("decimal decimal percent currency currency unit"));
  const notations = style === "unit" ? ["compact"] : words("compact compact compact scientific engineering");
  const notation = style === "percent" ? undefined : maybe(0.3, notations);
  const digits = pick([
    {},
    {},
    { minimumFractionDigits: pick([0, 1, 2, 4]) },
    { maximumFractionDigits: pick([0, 1, 2]) },
    { maximumSignificantDigits: pick([2, 3]), minimumSignificantDigits: maybe(0.5, [2]) },
    { minimumIntegerDigits: 3 },
  ]);
  const currency = style === "currency" && {
    currency: pick(words("USD EUR GBP JPY INR CHF BRL CAD KWD SEK")),
    currencyDisplay: maybe(0.4, notation ? ["code", "narrowSymbol"] : ["code", "narrowSymbol", "name"]),
    currencySign: notation ? undefined : maybe(0.2, ["accounting"]),
  };
  const unit = style === "unit" && {
    unit: pick(words("kilometer megabyte celsius hour day percent liter mile-per-hour")),
    unitDisplay: pick(WIDTHS),
  };
  return {
    style,
    notation,
    ...digits,
    ...currency,
    ...unit,
    compactDisplay: maybe(0.3, ["long"]),
    signDisplay: maybe(0.2, words("always exceptZero negative never")),
    useGrouping: maybe(0.2, [true, false, "min2"]),
    roundingMode: maybe(0.2, words("ceil floor expand trunc halfCeil halfFloor halfTrunc halfEven")),
    trailingZeroDisplay: maybe(0.1, ["stripIfInteger"]),
  };
}

const shown = (parts) => parts.map(({ type, value }) => `${type}:${value}`).join("|");
const results = [];
function record(label, compute) {
  const name = label.map((part) => (typeof part === "object" ? JSON.stringify(part) : String(part))).join(" ");
  try {
    results.push([name, compute()]);
  } catch (error) {
    results.push([name, /not supported/.test(error.message) ? "unsupported" : error.name]);
  }
}

for (const locale of words(LOCALES)) {
  for (let round = 0; round < input.rounds; round++) {
    const [date, when] = [new Date(Math.floor(1e12 + random() * 7.5e11)), dateOptions()];
    const method = pick(["toLocaleString", "toLocaleString", "toLocaleDateString", "toLocaleTimeString"]);
    record([method, locale, date, when], () => date[method](locale, when));
    // Node has the narrow space in parts, and a plain one in whole texts.
    const dateParts = () => shown(new Intl.DateTimeFormat(locale, when).formatToParts(date)).replaceAll("\u202f", " ");
    record(["date parts", locale, date, when], dateParts);

    const [number, how] = [pick(NUMBERS), numberOptions()];
    // Node picks a plural by the last 18 digits alone, so in French it takes 1e21 for a singular.
    if (number !== 1e21 || !(how.unit || how.currencyDisplay === "name")) {
      record(["number", locale, number, how], () => number.toLocaleString(locale, how));
      record(["number parts", locale, number, how], () => shown(new Intl.NumberFormat(locale, how).formatToParts(number)));
    }
    if (round % 4) continue;

    const order = { sensitivity: maybe(0.5, words("base accent case")), numeric: maybe(0.3, [true]) };
    Object.assign(order, { caseFirst: maybe(0.2, ["upper", "lower"]), ignorePunctuation: maybe(0.2, [true]) });
    record(["sort", locale, order], () => WORDS.toSorted((a, b) => a.localeCompare(b, locale, order)).join(" "));
    const [count, unit] = [pick([-2, -1, 0, 1, 2, 3, 5, 22, 1.5, 1e6]), pick(words("second hours day week month year"))];
    const tense = { style: pick(WIDTHS), numeric: pick(["auto", "always"]) };
    record(["relative", locale, count, unit, tense], () => new Intl.RelativeTimeFormat(locale, tense).format(count, unit));
    const type = pick(["cardinal", "ordinal"]);
    record(["plural", locale, count, type], () => new Intl.PluralRules(locale, { type }).select(count));
    const items = ["a", "b", "iris", "otto"].slice(0, pick([1, 2, 3, 4]));
    const list = { type: pick(words("conjunction disjunction unit")), style: pick(WIDTHS) };
    record(["list", locale, items, list], () => new Intl.ListFormat(locale, list).format(items));
  }
}
return results;
