// Stacks in the author's own lines, and the end of a run that has failed.

import { inspect } from "./inspect.js";
import { define, native, wellFormed } from "./native.js";

const { captureStackTrace } = Error;

/** Where the script is now. It is put into words only if it is needed. */
export class Site {
  constructor() {
    captureStackTrace(this);
  }

  get frames() {
    return Array.isArray(this.stack) ? describeFrames(this.stack) : "";
  }

  /** Makes an error seem to have been thrown from here. */
  blame(error) {
    define(error, { stack: heading(error) + this.frames });
    return error;
  }
}

function describeFrames(sites) {
  let text = "";
  for (const site of sites) {
    const [file, line, column] = [site.getFileName(), site.getLineNumber(), site.getColumnNumber()];
    const place = file && line > 0 && native.locate(file, line, Math.max(column, 1));
    if (!place) continue;
    const name = site.getFunctionName();
    text += name && name !== "default" ? `\n    at ${name} (${place})` : `\n    at ${place}`;
  }
  return text;
}

function heading(error) {
  try {
    return Error.prototype.toString.call(error);
  } catch {
    return "Error";
  }
}

Error.stackTraceLimit = 16;
Error.prepareStackTrace = (error, sites) => {
  if (error instanceof Site) return sites;
  // An error comes from where it is made, and not from the constructor of its class.
  const isOutside = (site) => !(site.getFunction()?.prototype instanceof Error);
  return heading(error) + describeFrames(sites.filter(isOutside));
};

let lastThrow;

/** Remembers where a value that has no stack was first thrown. */
export function noteThrow(value) {
  if (!(value instanceof Error) && !(lastThrow && Object.is(lastThrow.value, value))) {
    lastThrow = { value, site: new Site() };
  }
  return value;
}

/** Ends the run with a thrown value. `context` says how it came to be uncaught. */
export function fail(thrown, context) {
  const isError = thrown instanceof Error;
  const site = lastThrow && Object.is(lastThrow.value, thrown) ? lastThrow.site : undefined;
  const stack = `${(isError ? thrown.stack : site?.frames) ?? ""}`;
  const frames = stack.split("\n").filter((line) => line.startsWith("    at "));
  const lines = [isError ? describe(thrown) : typeof thrown === "string" ? thrown : inspect(thrown)];
  if (frames.length > 1 || frames[0]?.includes("/")) lines.push(...frames);
  const causes = isError ? [thrown.cause, ...(Array.isArray(thrown.errors) ? thrown.errors : [])] : [];
  for (const cause of causes.filter((cause) => cause !== undefined).slice(0, 5)) {
    lines.push(`caused by ${cause instanceof Error ? describe(cause) : inspect(cause)}`);
  }
  const help = [isError && advice(thrown), context].filter(Boolean).join("\n");
  native.fail(wellFormed(lines.join("\n")), wellFormed(help) || undefined, wellFormed(frames.join("\n")));
}

function describe(error) {
  if (error.name !== "ToolError" || !error.tool) return heading(error);
  const tool = `${error.message}`.includes(error.tool) ? "" : `\`${error.tool}\`: `;
  return `ToolError: ${error.kind}: ${tool}${error.message}`;
}

function advice(error) {
  if (typeof error.help === "string") return error.help;
  const name = error instanceof ReferenceError && /^(\w+) is not defined$/.exec(error.message)?.[1];
  return name && native.advice(name);
}
