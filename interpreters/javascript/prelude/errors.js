// Stacks in the author's own lines, and the end of a run that has failed.

import { inspect } from "./inspect.js";
import { define, native, wellFormed } from "./native.js";

/** The lines of a stack for a site, as quickjs/sites.c makes them. */
export const framesOf = (site) => native.siteFrames(site).map((frame) => describeFrame(...frame)).join("");

/** Makes an error seem to have been thrown from a site. */
export function blame(site, error) {
  define(error, { stack: heading(error) + framesOf(site) });
  return error;
}

/** Adds a site to a thrown value that has no frame yet, or only those of the libraries' paths. */
export function addSite(site, thrown) {
  if (!(thrown instanceof Error)) {
    if (!wasNoted(thrown)) lastThrow = { value: thrown, site };
  } else if (!/^    at (.* \()?[\w-]+:\d+:\d+\)?$/m.test(thrown.stack)) {
    Reflect.set(thrown, "stack", thrown.stack + framesOf(site));
  }
  return thrown;
}

function describeFrame(name, file, line, column) {
  const place = file && line > 0 && native.locate(file, line, Math.max(column, 1));
  if (!place) return "";
  return name && name !== "default" ? `\n    at ${name} (${place})` : `\n    at ${place}`;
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
  // An error comes from where it is made, and not from the constructor of its class.
  const isOutside = (site) => !(site.getFunction()?.prototype instanceof Error);
  const describe = (site) =>
    describeFrame(site.getFunctionName(), site.getFileName(), site.getLineNumber(), site.getColumnNumber());
  return heading(error) + sites.filter(isOutside).map(describe).join("");
};

let lastThrow;

const wasNoted = (value) => lastThrow !== undefined && Object.is(lastThrow.value, value);

/** Remembers where a value that has no stack was first thrown. */
export function noteThrow(value) {
  if (!(value instanceof Error) && !wasNoted(value)) lastThrow = { value, site: native.currentSite() };
  return value;
}

/** Gives the promise of an `import()` again, with this place in the error that it may end in. */
export function noteImport(promise) {
  const site = native.currentSite();
  return promise.catch((thrown) => {
    throw addSite(site, thrown);
  });
}

/** Ends the run with a thrown value. `context` says how it came to be uncaught. */
export function fail(thrown, context) {
  const isError = thrown instanceof Error;
  const stack = isError ? `${thrown.stack}` : wasNoted(thrown) ? framesOf(lastThrow.site) : "";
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
