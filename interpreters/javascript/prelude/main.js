// Gives scripts their globals, and exports what the Rust side calls.

import { define, native } from "./native.js";
import { AbortController, AbortSignal } from "./abort.js";
import { declare } from "./cell.js";
import { structuredClone } from "./clone.js";
import { console } from "./console.js";
import { crypto } from "./crypto.js";
import { TextDecoder, TextEncoder } from "./encoding.js";
import { noteImport, noteThrow } from "./errors.js";
import { installIntl } from "./intl/index.js";
import { parseExactly } from "./json.js";
import { timers } from "./loop.js";
import { files, inputProperty, performance, process } from "./system.js";
import { ToolError, event, metric, tool, tools } from "./tools.js";
import { URL, URLSearchParams } from "./url.js";

export { beginCell, endCell } from "./cell.js";
export { fail } from "./errors.js";
export { jsonForm, parseExactly } from "./json.js";
export { start, step, trackRejection } from "./loop.js";
export const globalNames = () => Object.getOwnPropertyNames(globalThis);

define(globalThis, { tool, tools, ToolError, metric, event, ...files, ...timers });
define(globalThis, { console, crypto, performance, process, structuredClone });
define(globalThis, { AbortController, AbortSignal, TextDecoder, TextEncoder, URL, URLSearchParams });
// src/source and src/modules.rs write calls to these.
define(globalThis, { __imported: noteImport, __thrown: noteThrow, __json: parseExactly });
define(globalThis, { __declare: declare });
define(Math, { random: native.random });
Object.defineProperty(globalThis, "input", inputProperty);
installIntl();
