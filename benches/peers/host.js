// The host for Deno. A sandbox is a worker with no permissions, which calls its tools by message.

const WORKER = `
  const waiting = new Map();
  let next = 0;
  globalThis.tool = (tool, args) =>
    new Promise((resolve) => {
      waiting.set(++next, resolve);
      postMessage({ id: next, tool, args });
    });
  onmessage = async ({ data }) => {
    if (data.id) return waiting.get(data.id)(data.ok);
    postMessage({ output: await new (async () => {}).constructor(data.source)() });
  };
`;
const WORKER_URL = `data:text/javascript,${encodeURIComponent(WORKER)}`;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const lanes = Array(50).fill(Promise.resolve());
let calls = 0;

const TOOLS = {
  add: ({ a, b }) => a + b,
  slow({ n }) {
    const lane = calls % lanes.length;
    return (lanes[lane] = lanes[lane].then(() => sleep(100)).then(() => n));
  },
  hold: () => new Promise(() => {}),
};

function run(source) {
  const worker = new Worker(WORKER_URL, { type: "module", deno: { permissions: "none" } });
  worker.postMessage({ source });
  return new Promise((resolve) => {
    worker.onmessage = async ({ data }) => {
      if (!data.id) {
        worker.terminate();
        return resolve(data.output);
      }
      calls++;
      worker.postMessage({ id: data.id, ok: await TOOLS[data.tool](data.args) });
    };
  });
}

async function serve({ source, repeat, hold }) {
  calls = 0;
  if (hold) {
    for (let n = 0; n < hold; n++) run(source);
    while (calls < hold) await sleep(10);
    return {};
  }
  const start = performance.now();
  let output;
  for (let n = 0; n < repeat; n++) output = await run(source);
  return { seconds: (performance.now() - start) / 1000, output, calls };
}

let unread = "";
for await (const text of Deno.stdin.readable.pipeThrough(new TextDecoderStream())) {
  const lines = (unread + text).split("\n");
  unread = lines.pop();
  for (const line of lines) console.log(JSON.stringify(await serve(JSON.parse(line))));
}
