// Prints the parts of CLDR that prelude/intl uses: `node extract.mjs NODE_MODULES`.
// The first line is an index, ` KEY=START-END…`, of the bytes of JSON that follow it.

import { readFileSync } from "node:fs";

// Each locale that is supported, and the region that its bare name stands for.
const LOCALES = `
  cs:CZ da:DK de:DE de-AT de-CH el:GR en:US en-AU en-CA en-GB en-IE en-IN en-NZ en-SG en-ZA es:ES
  es-AR es-CO es-MX es-US fi:FI fr:FR fr-BE fr-CA fr-CH hi:IN hu:HU id:ID it:IT ja:JP ko:KR nb:NO
  nl:NL nl-BE pl:PL pt:BR pt-PT ro:RO ru:RU sv:SE tr:TR uk:UA vi:VN zh:CN`;

// Those that ECMA-402 allows, and the ratios of them that have a name of their own.
const UNITS = `
  acre bit byte celsius centimeter day degree fahrenheit fluid-ounce foot gallon gigabit gigabyte
  gram hectare hour inch kilobit kilobyte kilogram kilometer liter megabit megabyte meter
  microsecond mile mile-scandinavian milliliter millimeter millisecond minute month nanosecond
  ounce percent petabyte pound second stone terabit terabyte week yard year
  kilometer-per-hour meter-per-second mile-per-hour`;

const words = (text) => text.trim().split(/\s+/);
const read = (path) => JSON.parse(readFileSync(`${process.argv[2]}/cldr-${path}.json`, "utf8"));
const supplemental = (name) => read(`core/supplemental/${name}`).supplemental;
const main = (group, locale, name) => read(`${group}-full/main/${locale}/${name}`).main[locale];

/** Maps an object's values, and leaves out those that become undefined. */
const mapValues = (object, map) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));

/** The values whose keys start with `prefix`, by the rest of the key. Variants are left out. */
function under(object, prefix = "") {
  const entries = Object.entries(object).filter(([key]) => key.startsWith(prefix));
  const plain = entries.filter(([key]) => !/-alt-|-case-/.test(key));
  return Object.fromEntries(plain.map(([key, value]) => [key.slice(prefix.length), value]));
}

/** Plural forms, without those that only repeat `other`. */
function plurals(object, prefix) {
  const forms = under(object, prefix);
  return mapValues(forms, (text, form) => (form === "other" || text !== forms.other ? text : undefined));
}

const gregorian = (locale) => main("dates", locale, "ca-gregorian").dates.calendars.gregorian;

/** A locale's own skeletons, and then those that it inherits. The first of two equal matches wins. */
function skeletonOrder(locale) {
  const formats = (id) => under(gregorian(id).dateTimeFormats.availableFormats);
  const own = formats(locale);
  if (locale === "und") return Object.keys(own).sort();
  const parent = supplemental("parentLocales").parentLocales.parentLocale[locale] ?? (locale.split("-").at(-2) || "und");
  const inherited = formats(parent);
  const changed = Object.keys(own).filter((key) => own[key] !== inherited[key]);
  return [...new Set([...changed.sort(), ...skeletonOrder(parent)])];
}

function dates(locale) {
  const calendar = gregorian(locale);
  const names = (field) => mapValues(field, (widths) => mapValues(widths, Object.values));
  const { availableFormats, appendItems } = calendar.dateTimeFormats;
  const { eraAbbr, eraNames, eraNarrow } = calendar.eras;
  const { am, pm } = calendar.dayPeriods.format.abbreviated;
  return {
    months: names(calendar.months),
    days: names(calendar.days),
    eras: mapValues({ abbreviated: eraAbbr, wide: eraNames, narrow: eraNarrow }, (e) => [e[0], e[1]]),
    periods: [am, pm],
    date: under(calendar.dateFormats),
    time: under(calendar.timeFormats),
    both: under(calendar["dateTimeFormats-atTime"].standard),
    skeletons: skeletonOrder(locale).filter((key) => !/[QwW]/.test(key)).map((key) => [key, availableFormats[key]]),
    append: mapValues(appendItems, (text) => (text.includes("{2}") ? undefined : text)),
  };
}

function zones(locale) {
  const { hourFormat, gmtFormat, zone, metazone } = main("dates", locale, "timeZoneNames").dates.timeZoneNames;
  const names = {};
  const add = (id, { long, short }) => {
    if (long || short) names[id] = [long?.standard, long?.daylight, short?.standard, short?.daylight];
  };
  for (const [id, value] of [...leaves(zone, (node) => node._type), ...Object.entries(metazone)]) add(id, value);
  return { hourFormat, gmtFormat, names };
}

function* leaves(tree, isLeaf, path = []) {
  if (isLeaf(tree)) return yield [path.join("/"), tree];
  for (const [key, branch] of Object.entries(tree)) yield* leaves(branch, isLeaf, [...path, key]);
}

function numbers(locale) {
  const all = main("numbers", locale, "numbers").numbers;
  const [symbols, decimal, percent, currency] = ["symbols", "decimalFormats", "percentFormats", "currencyFormats"]
    .map((name) => all[`${name}-numberSystem-latn`]);
  const compact = (patterns) => {
    const powers = Array.from({ length: 20 }, (_, power) => plurals(patterns, `1${"0".repeat(power)}-count-`));
    return powers.slice(0, powers.findLastIndex((forms) => forms.other) + 1);
  };
  return {
    symbols,
    minimumGrouping: Number(all.minimumGroupingDigits),
    decimal: decimal.standard,
    percent: percent.standard,
    standard: currency.standard,
    accounting: currency.accounting,
    named: plurals(currency, "unitPattern-count-"),
    compact: {
      short: compact(decimal.short.decimalFormat),
      long: compact(decimal.long.decimalFormat),
      currency: compact(currency.short.standard),
    },
  };
}

const currencies = (locale) => main("numbers", locale, "currencies").numbers.currencies;

const currencySymbols = (locale) =>
  mapValues(currencies(locale), ({ symbol, "symbol-alt-narrow": narrow, pattern, decimal, group }, code) =>
    (symbol ?? code) !== code || narrow || pattern || decimal ? { symbol, narrow, pattern, decimal, group } : undefined,
  );

const inUse = new Set(
  Object.values(supplemental("currencyData").currencyData.region)
    .flatMap((history) => history.flatMap(Object.entries))
    .filter(([, use]) => !use._to && use._tender !== "false")
    .map(([code]) => code),
);

const currencyNames = (locale) =>
  mapValues(currencies(locale), (names, code) =>
    inUse.has(code) ? { other: names.displayName, ...plurals(names, "displayName-count-") } : undefined,
  );

function units(locale) {
  const { long, short, narrow } = main("units", locale, "units").units;
  return mapValues({ long, short, narrow }, (all) => {
    const find = (unit) => Object.keys(all).find((key) => key.replace(/^\w+-/, "") === unit);
    return Object.fromEntries(words(UNITS).map((unit) => [unit, plurals(all[find(unit)], "unitPattern-count-")]));
  });
}

const relative = (locale) =>
  mapValues(main("dates", locale, "dateFields").dates.fields, (field, name) => {
    if (!/^(year|quarter|month|week|day|hour|minute|second)(-short|-narrow)?$/.test(name)) return undefined;
    const tense = (name) => plurals(field[`relativeTime-type-${name}`], "relativeTimePattern-count-");
    return { words: under(field, "relative-type-"), future: tense("future"), past: tense("past") };
  });

const lists = (locale) => under(main("misc", locale, "listPatterns").listPatterns, "listPattern-type-");

/** For each zone, the groups of zones whose names it has had, each with its start and end. */
function metazones() {
  const time = (text) => text && Date.parse(`${text.replace(" ", "T")}Z`);
  const span = ({ usesMetazone: use }) => [use._mzone, time(use._from), time(use._to)];
  const tree = supplemental("metaZones").metaZones.metazoneInfo.timezone;
  return mapValues(Object.fromEntries(leaves(tree, Array.isArray)), (uses) => uses.map(span));
}

/** The name that CLDR knows a zone by, for each of its other names. */
function zoneAliases() {
  const names = Object.values(read("bcp47/bcp47/timezone").keyword.u.tz).map((zone) => zone._alias?.split(" ") ?? []);
  return Object.fromEntries(names.flatMap(([first, ...others]) => others.map((other) => [other, first])));
}

const pieces = {
  locales: {},
  metazones: metazones(),
  zoneAliases: zoneAliases(),
  currencyDigits: mapValues(supplemental("currencyData").currencyData.fractions, (rule) => Number(rule._digits)),
};
const { timeData } = supplemental("timeData");
const sections = { dates, zones, numbers, currencySymbols, currencyNames, units, relative, lists };
for (const entry of words(LOCALES)) {
  const [id, region = id.slice(-2)] = entry.split(":");
  const tag = `${id.slice(0, 2)}-${region}`;
  const hours = (timeData[tag] ?? timeData[region])._preferred;
  pieces.locales[id] = pieces.locales[tag] = { id, region, hourCycle: hours === "h" ? "h12" : "h23" };
  for (const [name, extract] of Object.entries(sections)) pieces[`${id}/${name}`] = extract(id);
}

const places = new Map();
let [index, size] = ["", 0];
for (const [key, piece] of Object.entries(pieces)) {
  const json = JSON.stringify(piece);
  if (!places.has(json)) places.set(json, `${size}-${(size += Buffer.byteLength(json))}`);
  index += ` ${key}=${places.get(json)}`;
}
process.stdout.write(`${index}\n${[...places.keys()].join("")}`);
