// Time zones: their offsets from jiff's database, and their names from CLDR.

import { native, wellFormed } from "../native.js";
import { data } from "./locale.js";

/** The name that CLDR knows a zone by. */
export function resolveZone(name = "UTC") {
  if (name === "UTC") return name;
  const known = native.zoneName(wellFormed(name));
  if (!known) throw new RangeError(`Invalid time zone specified: ${name}`);
  const zone = data("zoneAliases")[known] ?? known;
  return zone === "Etc/UTC" || zone === "Etc/GMT" ? "UTC" : zone;
}

/** `[seconds ahead of UTC, whether that is summer time]`. */
export function offsetAt(zone, time) {
  const offset = zone === "UTC" ? [0, false] : native.zoneOffset(zone, time);
  if (!offset) throw new RangeError("time zones are known only for the years -9999 to 9999");
  return offset;
}

/** The text for a pattern's `z`, `zzzz`, `O` or `OOOO`. */
export function zoneText(locale, zone, time, symbol) {
  const { names, hourFormat, gmtFormat } = data(`${locale}/zones`);
  const [offset, isSummer] = offsetAt(zone, time);
  const isLong = symbol.length === 4;
  if (symbol[0] === "z") {
    const id = zone === "UTC" ? "Etc/UTC" : zone;
    const holds = ([, from, to]) => time >= (from ?? 0) && time < (to ?? Infinity);
    const index = (isLong ? 0 : 2) + isSummer;
    const name = names[id]?.[index] ?? names[data("metazones")[id]?.find(holds)?.[0]]?.[index];
    if (name && name !== "∅∅∅") return name;
  }
  const size = Math.abs(offset);
  const [hours, minutes, seconds] = [Math.floor(size / 3600), Math.floor(size / 60) % 60, size % 60];
  const [, sign, separator] = /^(.*?)H+(.*)mm/.exec(hourFormat.split(";")[offset < 0 ? 1 : 0]);
  const two = (number) => `${number}`.padStart(2, "0");
  const parts = [isLong ? two(hours) : hours];
  if (isLong || minutes || seconds) parts.push(two(minutes));
  if (seconds) parts.push(two(seconds));
  return gmtFormat.replace("{0}", sign + parts.join(separator));
}
