// `Intl.Collator` and `Intl.Segmenter`.

import { native, wellFormed } from "../native.js";
import { Service, readOptions, resolveLocale } from "./locale.js";

const RULES = {
  usage: ["sort"],
  sensitivity: ["base", "accent", "case", "variant"],
  ignorePunctuation: Boolean,
  numeric: Boolean,
  caseFirst: ["upper", "lower", "false"],
};

export class Collator extends Service {
  #options;
  #compare;

  constructor(locales, given) {
    super();
    const { tag } = resolveLocale(locales);
    const defaults = { usage: "sort", sensitivity: "variant", ignorePunctuation: false, numeric: false };
    this.#options = { locale: tag, ...defaults, ...readOptions(given, RULES) };
    const { sensitivity, ignorePunctuation, numeric, caseFirst } = this.#options;
    const extension = `${caseFirst ? `-kf-${caseFirst}` : ""}-kn-${numeric}`;
    const compare = native.collator(`${tag}-u${extension}`, sensitivity, ignorePunctuation);
    this.#compare = (a, b) => compare(`${a}`, `${b}`);
  }

  get compare() {
    return this.#compare;
  }

  resolvedOptions() {
    return { ...this.#options };
  }
}

export class Segmenter extends Service {
  #locale;

  constructor(locales, given) {
    super();
    this.#locale = resolveLocale(locales).tag;
    readOptions(given, { granularity: ["grapheme"] });
  }

  segment(text) {
    const input = `${text}`;
    let end = 0;
    const segments = native.graphemes(wellFormed(input)).map((length) => {
      const index = end;
      end += length;
      return { segment: input.slice(index, end), index, input };
    });
    return {
      [Symbol.iterator]: () => segments.values(),
      containing: (at = 0) => segments.find(({ segment, index }) => at >= index && at < index + segment.length),
    };
  }

  resolvedOptions() {
    return { locale: this.#locale, granularity: "grapheme" };
  }
}
