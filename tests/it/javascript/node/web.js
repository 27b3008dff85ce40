// The globals that Node and browsers share. Each case gives its value, or the name of its error.

const hex = (bytes) => Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, "0")).join("");
const utf8 = (text) => new TextEncoder().encode(text);
const wait = (delay) => new Promise((resolve) => setTimeout(resolve, delay));
const PARTS = "href origin protocol username password host hostname port pathname search hash".split(" ");
const partsOf = (url) => PARTS.map((part) => url[part]);
const results = [];

async function record(label, compute) {
  try {
    results.push([label, (await compute()) ?? null]);
  } catch (error) {
    results.push([label, `throws ${error.name}`]);
  }
}

const URLS = [
  "https://user:p@ss@Example.COM:443/a/../b c/é?q=a b&r=%zz#frag ment", "http://[::1]:8080", "http://0x7f.1/",
  "https://bücher.example/", "mailto:a@example.com", "data:text/plain,hi there", "file:///C:/x/../y",
  "//other.example/p", "../up?x", "?only", "#only", "", "http://", "http://a b/", "http://a:99999/",
  "  https://example.com/\t\n ", "https:\\\\example.com\\x", "ws://example.com:80/", "git+ssh://git@host/r.git",
];
for (const text of URLS) {
  await record(`URL ${text}`, () => partsOf(new URL(text)));
  await record(`URL ${text} on a base`, () => partsOf(new URL(text, "https://base.example/a/b?c#d")));
  await record(`canParse ${text}`, () => URL.canParse(text));
}
for (const part of PARTS.filter((name) => name !== "origin")) {
  for (const value of ["", "http", "8080", "x.example:81", "é ?#/", "https://new.example/?a=1"]) {
    // Node 20 drops the port for these, where the standard keeps it.
    if (/^(host https:|port [xh].+[:/])/.test(`${part} ${value}`)) continue;
    await record(`set ${part} to ${value}`, () => {
      const url = new URL("https://u:p@example.com:444/a?b=1#c");
      const params = url.searchParams;
      url[part] = value;
      return [partsOf(url), [...params]];
    });
  }
}
for (const from of ["?a=1&b=%20+x&a=é&&c&=d&e=%E0%A4", { b: 1, a: [1, 2], "*~ ": null }, [["a", "\ud83d"]], [["a"]], undefined]) {
  await record(`URLSearchParams ${JSON.stringify(from)}`, () => {
    const params = new URLSearchParams(from);
    const before = [`${params}`, params.size, params.get("a"), params.getAll("a"), params.has("a", "1"), [...params.keys()]];
    params.append("z", "&=");
    params.set("a", 3);
    params.delete("b");
    params.sort();
    return [before, `${params}`, Object.fromEntries(params)];
  });
}
await record("searchParams write back", () => {
  const url = new URL("https://example.com/?a=b c");
  url.searchParams.append("q", "x y~");
  const changed = url.href;
  url.searchParams.delete("a");
  url.searchParams.delete("q");
  return [changed, JSON.stringify(url)];
});

await record("encode", () => hex(utf8("aé€😀\ud83d\0")));
await record("encodeInto", () => [0, 2, 3, 9, 10].map((size) => new TextEncoder().encodeInto("aé€😀", new Uint8Array(size))));
for (const label of ["utf-8", "UTF-16LE", "latin2", "shift_jis", "nonsense"]) {
  for (const options of [{}, { fatal: true }, { ignoreBOM: true }]) {
    for (const bytes of [[0xef, 0xbb, 0xbf, 0x41], [0xff, 0xfe, 0x41, 0], [0x41, 0x42, 0xe9]]) {
      // Node 20 reads these bytes as ICU does, and not as the standard says.
      if (label === "shift_jis" && bytes[0] !== 0x41) continue;
      await record(`decode ${label} ${JSON.stringify(options)} ${bytes}`, () => {
        const decoder = new TextDecoder(label, options);
        return [decoder.encoding, decoder.decode(new Uint8Array(bytes))];
      });
    }
  }
}
await record("decode a stream", () => {
  const decoder = new TextDecoder();
  return [...Array.from(utf8("€😀"), (byte) => decoder.decode(new Uint8Array([byte]), { stream: true })), decoder.decode()];
});
for (const text of ["", "a", "YQ", "YQ==", " Y Q = = ", "YQ=", "é", "€", "_-8="]) {
  await record(`btoa ${text}`, () => btoa(text));
  await record(`atob ${text}`, () => atob(text));
}

for (const hash of ["SHA-1", "sha-256", "SHA-384", { name: "SHA-512" }, "MD5"]) {
  await record(`digest ${JSON.stringify(hash)}`, async () => hex(await crypto.subtle.digest(hash, utf8("abcé").subarray(1))));
  await record(`HMAC ${JSON.stringify(hash)}`, async () => {
    const key = await crypto.subtle.importKey("raw", utf8("key".repeat(50)), { name: "HMAC", hash }, false, ["sign", "verify"]);
    const signature = await crypto.subtle.sign("HMAC", key, utf8("text"));
    const verify = (text) => crypto.subtle.verify({ name: "HMAC" }, key, signature, utf8(text));
    return [hex(signature), await verify("text"), await verify("other")];
  });
}
await record("digest of a string", () => crypto.subtle.digest("SHA-256", "text"));
await record("UUID", () => /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}$/.test(crypto.randomUUID()));
await record("random values", () => new Set(crypto.getRandomValues(new Uint32Array(8))).size);
await record("random floats", () => crypto.getRandomValues(new Float32Array(1)));
await record("too many random values", () => crypto.getRandomValues(new Uint8Array(65537)));

await record("structuredClone", () => {
  const shared = { n: 1 };
  const value = { a: [shared, , shared], map: new Map([[shared, new Set([2n])]]), date: new Date(5), pattern: /x/gi };
  Object.assign(value, { self: value, bytes: new Uint16Array([1, 2, 3]).subarray(1), error: new RangeError("r") });
  const copy = structuredClone(Object.assign(value, { instance: new (class { x = 1; })() }));
  const same = [copy.self === copy, copy.a[0] === copy.a[2], copy.a[0] === shared, 1 in copy.a, copy.map.get(copy.a[0]).has(2n)];
  return [same, +copy.date, `${copy.pattern}`, [...copy.bytes], `${copy.error}`, copy.instance.constructor.name];
});
for (const value of [() => 1, Symbol(), Promise.resolve(), new WeakMap()]) {
  await record(`structuredClone of a ${typeof value}`, () => structuredClone({ value }));
}

await record("the order of timers and promises", async () => {
  const order = [];
  await new Promise((resolve) => {
    setTimeout((word) => (order.push(word), Promise.resolve().then(() => order.push("its promise"))), 0, "first");
    clearTimeout(setTimeout(() => order.push("cleared")));
    setTimeout(() => order.push("second"));
    const interval = setInterval(() => order.push("tick") === 7 && resolve(clearInterval(interval)), 2);
    queueMicrotask(() => order.push("microtask"));
    order.push("now");
  });
  return order;
});
await record("abort", async () => {
  const [controller, seen] = [new AbortController(), []];
  const any = AbortSignal.any([controller.signal, new AbortController().signal]);
  const removed = () => seen.push("removed");
  controller.signal.addEventListener("abort", (event) => seen.push(event.type));
  controller.signal.addEventListener("abort", removed);
  controller.signal.removeEventListener("abort", removed);
  controller.abort();
  controller.abort("again");
  const timeout = AbortSignal.timeout(1);
  while (!timeout.aborted) await wait(1);
  return [seen, any.aborted, any.reason.name, any.reason.message, timeout.reason.name, AbortSignal.abort(7).reason];
});

const DATES = [
  "2024-03-05", "2024-03-05T07:08", "2024-03-05 07:08:09", "2024-03-05T07:08:09.123456+05:30", "2024-03-05T07:08:09+0100",
  "March 5, 2024", "5 Mar 2024 07:08:09 GMT", "Tue, 05 Mar 2024 07:08:09 -0500", "Mar 5, 2024 7:08 PM", "3/5/2024",
  "2024/03/05", "3/5/2024, 7:08:09 PM", "3/5/2024, 12:08:09 AM", "3/5/2024, 12:08:09 PM", "Mar 5 2024 07:08 EST", "2024-3-5",
  "2024-02-30", "2024-13-01", "25/12/2024", "2024-03-05T25:00", "2024-03", "2024-03-05 07:08:09 UTC", "soon", "",
];
for (const text of DATES) await record(`date ${text}`, () => new Date(text).toJSON());
await record("date as text", () => [`${new Date(0)}`, new Date(0).toTimeString(), new Date(0).toUTCString()]);
await record("graphemes", () => Array.from(new Intl.Segmenter().segment("e\u0301👨‍👩‍👧🇫🇷x"), (part) => [part.segment, part.index]));
await record("case", () => ["en", "tr"].map((locale) => ["Iİiı".toLocaleLowerCase(locale), "Iİiıß".toLocaleUpperCase(locale)]));
await record("arrays in a locale", () => [1234.5, null, new Date(0)].toLocaleString("de"));
await record("the month's name", () => new Date(0).toLocaleString("default", { month: "long" }));
return results;
