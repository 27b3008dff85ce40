// The parts of the language for which interpreters/javascript/quickjs has short cuts, on and off them.

let state = 1;
const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
const pick = (list) => list[Math.floor(random() * list.length)];
const several = (most, make) => Array.from({ length: Math.floor(random() * (most + 1)) }, make);
const results = [];

function record(label, compute) {
  try {
    results.push([label, JSON.stringify(compute()) ?? "undefined"]);
  } catch (error) {
    results.push([label, `throws ${error.name}`]);
  }
}

const PIECES = ["a", "Z", "@[`{", " ", ",", "é", "ÿ", "中", "😀", '"', "\\", "\n", "\t", "$&", "x".repeat(600)];
const text = () => several(5, () => pick(PIECES)).reduce((all, piece) => all + piece, "");
const PLAIN = [0, -0, -7, 2 ** 31, 0.1, 1e-7, 2 ** 62, true, null, undefined];
const ODD = [NaN, 1e21, "\ud83d", "\0", new Date(0), () => 1, Symbol(), Object(1), Array(2), { toJSON: (key) => key }];
ODD.push({ b: 1, 2: 2, 1: 3 }, Object.create({ inherited: 1 }), { get x() { return 1; } }, new Proxy([1], {}));
ODD.push(Object.defineProperty({ [Symbol()]: 1, b: 2 }, "hidden", { value: 1 }), Object.assign([1], { length: 3 }));

function value(depth) {
  const kind = random();
  if (depth > 0 && kind < 0.25) return several(4, () => value(depth - 1));
  if (depth > 0 && kind < 0.5) return Object.fromEntries(several(4, () => [text(), value(depth - 1)]));
  return kind < 0.7 ? text() : pick(kind < 0.96 ? PLAIN : ODD);
}

const digits = (most) => pick("123456789") + several(most, () => pick("0123456789")).join("");

for (let round = 0; round < 300; round++) {
  const [data, gap] = [value(3), pick([undefined, undefined, 2, "\t", "→"])];
  record(`JSON ${round}`, () => JSON.stringify(data, null, gap));
  record(`JSON again ${round}`, () => JSON.parse(JSON.stringify([data])));

  const number = pick(["", "-"]) + pick(["0", digits(17)]) + pick(["", `.${digits(17)}`, ".0"]) + pick(["", "", "e-9", "E+400"]);
  record(number, () => [`${JSON.parse(number)}`, Object.is(JSON.parse(number), -0)]);

  const rows = several(60, (_, index) => [Math.floor(random() * 8), index]);
  record(`sort with no ties ${round}`, () => [
    rows.toSorted(([a], [b]) => (a < b ? -1 : 1)),
    rows.toSorted(([a], [b]) => (a > b ? 1 : -1)),
    rows.toSorted(() => -1),
  ]);
  record(`sort ${round}`, () => [rows.toSorted(([a], [b]) => a - b), rows.toSorted(), rows.toSorted(() => 0)]);
  const items = rows.map(([n, id]) => ({ id, n: pick([n, n / 4, -n, `${n}`, Infinity, null]) }));
  record(`sort by a difference ${round}`, () => [
    items.toSorted((a, b) => a.n - b.n).map((item) => item.id),
    items.toSorted((a, b) => b.n - a.n).map((item) => item.id),
    items.toSorted((a, b) => a.none - b.id).map((item) => item.id),
    items.map((item) => item.n).sort((a, b) => b - a).map(String),
  ]);
  const numbers = rows.map(([n, id]) => ({ id, n: pick([n, n / 4, -n, -0, Infinity, -Infinity]) }));
  record(`sort by numbers ${round}`, () => [
    numbers.toSorted((a, b) => a.n - b.n).map((item) => item.id),
    numbers.toSorted((a, b) => b.n - a.n).map((item) => item.id),
    numbers.toSorted((a, b) => b.id - b.id).map((item) => item.id),
  ]);
  const integer = () => Math.floor((random() - 0.5) * 10 ** Math.floor(random() * 19));
  record(`decimals ${round}`, () => several(40, () => Number(`${integer()}e-${Math.floor(random() * 20)}`)));

  const [whole, part, count] = [text(), pick(PIECES), pick([0, -(2 ** 31), 42])];
  record(`text ${round}`, () => [whole.toLowerCase(), whole.toUpperCase(), whole + count, `${whole}${count}${part}`]);
  record(`search ${round}`, () => [whole.indexOf(part, 1), whole.split(part), whole.replaceAll(",", part)]);
}

record("a cycle", () => JSON.stringify(((list) => (list.push({ list }), list))([])));
record("deep", () => Array(80).fill().reduce((inner) => [inner], []));
for (const source of ['"a', '"a\nb"', '{"a":1,"a":2,"__proto__":3}', "1.5.3", "0x10", "1_0"]) record(source, () => JSON.parse(source));
record("a sort that throws", () => [3, 2, 1].sort((a) => a.no.such));
record("a sort by fields that are not plain", () => {
  const rows = [{ n: 4 }, { get n() { return 2; } }, Object.create({ n: 3 }), new Proxy({ n: 9 }, { get: () => 1 }), { n: 0 }];
  return rows.sort((a, b) => a.n - b.n).map((row) => row.n);
});
record("a sort by a field of null", () => [{ n: 1 }, null, { n: 0 }].sort((a, b) => a.n - b.n));
record("a sort of big integers", () => [2n, 1n].sort((a, b) => a - b));
record("a frozen array", () => Array.from.call(function () { return Object.freeze([]); }, [1]));
record("a fixed length", () => Array.of.call(function () { return Object.defineProperty([], "length", { writable: false }); }, 1));
record("an array that changes", () => {
  const [list, seen] = [[1, 2, , 4], []];
  for (const item of list) seen.push(item, item === 1 && list.push(5), item === 4 && list.pop());
  return seen;
});
record("objects that share keys", () => {
  const [first, second] = [{ a: 1, b: 2 }, { a: 1, b: 2 }];
  delete first.a;
  Object.freeze(second);
  return [first, second, Object.assign({ a: 1, b: 2 }, { a: 3 })];
});
record("built-in objects that change", () => {
  const added = several(99, (_, index) => `added${index}`);
  for (const key of added) Math[key] = { key };
  Object.defineProperty(String.prototype, "twice", { get() { return () => this + this; }, configurable: true });
  Array.prototype.toJSON = () => "list";
  // Enough cycles for several collections, through which the additions must live.
  for (let index = 0; index < 60_000; index++) ((node) => (node.next = node))(new (class {})());
  const seen = [JSON.stringify({ list: [1] }), "a".twice(), added.map((key) => Math[key].key).join()];
  for (const key of added) delete Math[key];
  delete Array.prototype.toJSON;
  return seen;
});
return results;
