// `console`, which writes the run's log.

import { framesOf } from "./errors.js";
import { inspect } from "./inspect.js";
import { native, wellFormed } from "./native.js";

const plain = (value) => (typeof value === "string" ? value : inspect(value));
const numeric = (convert) => (value) => inspect(typeof value === "bigint" ? value : convert(value));

const PLACEHOLDERS = {
  s: plain,
  d: numeric(Number),
  i: numeric(parseInt),
  f: numeric(parseFloat),
  j: JSON.stringify,
  o: inspect,
  O: inspect,
  c: () => "",
};

function format(values) {
  if (values.length < 2 || typeof values[0] !== "string") return values.map(plain).join(" ");
  const rest = values.slice(1);
  const first = values[0].replace(/%([sdifjoOc%])/g, (whole, letter) => {
    if (letter === "%") return "%";
    return rest.length > 0 ? PLACEHOLDERS[letter](rest.shift()) : whole;
  });
  return [first, ...rest.map(plain)].join(" ");
}

let indent = "";
const counts = new Map();
const starts = new Map();

function print(values, toStderr) {
  const text = indent + format(values).replaceAll("\n", `\n${indent}`);
  native.print(wellFormed(`${text}\n`), toStderr);
}

const log = (...values) => print(values, false);
const error = (...values) => print(values, true);

function group(...label) {
  if (label.length > 0) log(...label);
  indent += "  ";
}

function timeLog(label = "default", ...values) {
  if (!starts.has(label)) return error(`there is no timer '${label}'`);
  log(`${label}: ${(native.elapsed() - starts.get(label)).toFixed(3)}ms`, ...values);
}

function table(data, only) {
  if (typeof data !== "object" || data === null) return log(data);
  const entries = data instanceof Map ? [...data] : Object.entries(data instanceof Set ? [...data] : data);
  const rows = entries.map(([key, row]) => [key, Object(row) === row ? row : { Values: row }]);
  const columns = only ?? [...new Set(rows.flatMap(([, row]) => Object.keys(row)))];
  const cell = (row, column) => (column in row ? inspect(row[column]).replace(/\n */g, " ") : "");
  const cells = rows.map(([key, row]) => [plain(key), ...columns.map((name) => cell(row, name))]);
  const head = ["(index)", ...columns];
  const widths = head.map((name, at) => cells.reduce((most, row) => Math.max(most, row[at].length), name.length));
  const line = (row) => `│ ${row.map((text, at) => text.padEnd(widths[at])).join(" │ ")} │`;
  const rule = ([left, middle, right]) => left + widths.map((n) => "─".repeat(n + 2)).join(middle) + right;
  log([rule("┌┬┐"), line(head), rule("├┼┤"), ...cells.map(line), rule("└┴┘")].join("\n"));
}

export const console = {
  log,
  info: log,
  debug: log,
  warn: error,
  error,
  table,
  group,
  groupCollapsed: group,
  timeLog,
  dir: (value) => log(inspect(value)),
  trace: (...values) => error(`Trace: ${format(values)}${framesOf(native.currentSite())}`),
  assert(holds, ...values) {
    if (!holds) error(values.length > 0 ? `Assertion failed: ${format(values)}` : "Assertion failed");
  },
  groupEnd() {
    indent = indent.slice(2);
  },
  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  countReset(label = "default") {
    counts.delete(label);
  },
  time(label = "default") {
    starts.set(label, native.elapsed());
  },
  timeEnd(label = "default") {
    timeLog(label);
    starts.delete(label);
  },
};
