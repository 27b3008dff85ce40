// The event loop: timers, the calls that are out, and the end of the script.

import { addSite, fail, framesOf } from "./errors.js";
import { native } from "./native.js";

/** For each call that is out, by its number, what takes its reply. */
export const calls = new Map();
/** Rejected promises that have no handler yet, with their reasons and where they were rejected. */
const unhandled = new Map();
/** The timers by their ids, and the same in the order that they are due, the next one last. */
const timersById = new Map();
const queue = [];
let lastId = 0;
/** How many of the timers keep the run going once the script has returned. */
let holding = 0;
/** The promise of the script's output. */
let running;
let returned = false;
let timerRanLast = false;
let cellsEnded = 0;

export function trackRejection(promise, reason, handled) {
  if (handled) unhandled.delete(promise);
  else unhandled.set(promise, { reason, site: native.currentSite() });
}

export async function start(imported, script) {
  // A later cell may wake one that failed while it waited, whose end is then of no account.
  const own = cellsEnded;
  try {
    native.watch(script.default);
    if (imported) await imported;
    const output = await (running = (0, script.default)());
    if (own !== cellsEnded) return;
    native.output(output);
  } catch (error) {
    if (own === cellsEnded) fail(addSite(native.lastStop(), error));
    return;
  }
  returned = true;
  if (calls.size > 0) {
    const [call] = calls.values();
    native.warn(
      `the script returned before \`${call.tool}\` had answered, so its output does not depend on it`,
      "`await` the call, or cancel it with an `AbortSignal`. `forEach` awaits nothing: use `for…of`",
      framesOf(call.site),
    );
  }
}

/** Runs one timer or takes one reply, once no promise can go on. It gives false at the end. */
export function step() {
  if (unhandled.size > 0) {
    const [{ reason, site }] = unhandled.values();
    const help = "a promise was rejected while nothing awaited it: use `Promise.all` or `.catch`";
    fail(addSite(site, reason), help);
    return false;
  }
  const next = queue.length > 0 ? queue[queue.length - 1] : undefined;
  if (calls.size === 0 && (returned ? holding === 0 : !next)) {
    if (returned) return false;
    const help = "no call is out and no timer is set: look for a promise that is never resolved";
    const frames = framesOf(native.waitingSite(running)) + framesOf(native.lastStop());
    native.fail("the script awaits a promise that can never settle", help, frames);
    return false;
  }

  const time = next ? Math.max(next.due - native.elapsed(), 0) : -1;
  // Replies and timers that are both ready take turns, so that neither starves the other.
  const answer = time === 0 && !timerRanLast ? undefined : native.callWait(time);
  timerRanLast = !answer;
  if (answer) {
    const call = calls.get(answer[0]);
    calls.delete(answer[0]);
    call.settle(call, answer[1]);
  } else {
    if (next.repeats) {
      queue.pop();
      enqueue(next);
    } else {
      clear(next.id);
    }
    (0, next.callback)(...next.args);
  }
  return true;
}

/** Ends a REPL's cell. What a failed one has left waiting must not run as part of the next. */
export function resetLoop(hasFailed) {
  cellsEnded++;
  running = undefined;
  returned = timerRanLast = false;
  if (!hasFailed) return;
  calls.clear();
  unhandled.clear();
  timersById.clear();
  queue.length = 0;
  holding = 0;
}

/** The index of the first timer that is due no later than this. */
function indexOf(due) {
  let [low, high] = [0, queue.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (queue[middle].due > due) low = middle + 1;
    else high = middle;
  }
  return low;
}

function enqueue(timer) {
  timer.due = native.elapsed() + timer.delay;
  queue.splice(indexOf(timer.due), 0, timer);
}

export function schedule(callback, delay, { args = [], repeats = false, holds = true }) {
  if (typeof callback !== "function") throw new TypeError("a timer needs a function to call");
  const timer = { id: ++lastId, callback, args, delay: delay > 0 ? +delay : 0, repeats, holds };
  timersById.set(timer.id, timer);
  holding += holds;
  enqueue(timer);
  return timer.id;
}

function clear(id) {
  const timer = timersById.get(id);
  if (!timer) return;
  timersById.delete(id);
  holding -= timer.holds;
  queue.splice(queue.indexOf(timer, indexOf(timer.due)), 1);
}

// As in Node, a timeout is at least a millisecond. So a loop of them moves a virtual clock too.
const atLeastOne = (delay) => Math.max(Number(delay) || 1, 1);

export const timers = {
  setTimeout: (callback, delay, ...args) => schedule(callback, atLeastOne(delay), { args }),
  setInterval: (callback, delay, ...args) =>
    schedule(callback, atLeastOne(delay), { args, repeats: true }),
  setImmediate: (callback, ...args) => schedule(callback, 0, { args }),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,
};
