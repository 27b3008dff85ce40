// Values as text for the log, in the manner of Node.

const MAX_DEPTH = 6;
const MAX_ITEMS = 100;
const WIDTH = 72;

export function inspect(value, parents = []) {
  switch (typeof value) {
    case "string":
      return quote(value);
    case "bigint":
      return `${value}n`;
    case "function":
      return value.name ? `[Function: ${value.name}]` : "[Function (anonymous)]";
    case "object":
      return value === null ? "null" : inspectObject(value, parents);
    default:
      return Object.is(value, -0) ? "-0" : String(value);
  }
}

function quote(text) {
  const json = JSON.stringify(text);
  return text.includes("'") ? json : `'${json.slice(1, -1).replaceAll('\\"', '"')}'`;
}

function inspectObject(value, parents) {
  if (parents.includes(value)) return "[Circular]";
  if (value instanceof Promise) return "Promise {}";
  if (value instanceof Date) return Number.isNaN(+value) ? "Invalid Date" : value.toISOString();
  if (value instanceof RegExp) return String(value);
  const name = Object.getPrototypeOf(value)?.constructor?.name ?? "Object";
  if (parents.length > MAX_DEPTH) return `[${name}]`;
  if (name === "URL" || name === "URLSearchParams") return `${name} { ${quote(`${value}`)} }`;

  const show = (item) => inspect(item, [...parents, value]);
  const property = (key) => `${/^[a-z_$][\w$]*$/i.test(key) ? key : quote(key)}: ${show(value[key])}`;
  if (Array.isArray(value)) return list("[", items(value, value.length, show), "]");
  if (value instanceof Set) return list(`Set(${value.size}) {`, items(value, value.size, show), "}");
  if (value instanceof Map) {
    const entry = ([key, item]) => `${show(key)} => ${show(item)}`;
    return list(`Map(${value.size}) {`, items(value, value.size, entry), "}");
  }
  if (ArrayBuffer.isView(value) && "length" in value) {
    return list(`${name}(${value.length}) [`, items(value, value.length, show), "]");
  }
  const properties = Object.keys(value).map(property);
  if (value instanceof Error) {
    const frames = `${value.stack}`.split("\n").filter((line) => line.startsWith("    at "));
    const text = [Error.prototype.toString.call(value), ...frames].join("\n");
    if (value.cause !== undefined) properties.push(`[cause]: ${show(value.cause)}`);
    return properties.length > 0 ? list(`${text} {`, properties, "}") : text;
  }
  return list(name === "Object" ? "{" : `${name} {`, properties, "}");
}

function items(values, count, show) {
  const shown = [];
  for (const value of values) {
    if (shown.length === MAX_ITEMS) return [...shown, `... ${count - MAX_ITEMS} more items`];
    shown.push(show(value));
  }
  return shown;
}

function list(open, parts, close) {
  if (parts.length === 0) return open + close;
  const line = `${open} ${parts.join(", ")} ${close}`;
  const isShort = line.length <= WIDTH || parts.every((part) => part.length <= 8);
  if (isShort && !line.includes("\n")) return line;
  return `${open}\n  ${parts.join(",\n").replaceAll("\n", "\n  ")}\n${close}`;
}
