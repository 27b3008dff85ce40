// A guest for jco: it does what tests/outside/components expects of every guest.
import { fail, output } from "strategy:host/outcome@1.0.0";
import { callCancel, callStart, callWait, dispatch } from "strategy:host/tools@1.0.0";
import { getStdin } from "wasi:cli/stdin@0.2.12";
import { getDirectories } from "wasi:filesystem/preopens@0.2.12";

const echo = (args) => JSON.stringify({ tool: "echo", args });
const decode = (bytes) => new TextDecoder().decode(bytes);

export const run = {
  async run() {
    const given = JSON.parse(decode(getStdin().blockingRead(65536n)));
    if (given.fail) fail("told to fail");
    if (given.network) await fetch("http://localhost.invalid/");
    const [dir, mount] = getDirectories()[0];
    const file = dir.openAt({}, given.path.slice(mount.length + 1), {}, { read: true });
    const text = JSON.parse(dispatch(echo(decode(file.read(65536n, 0n)[0])))).ok;
    const started = callStart(echo(7));
    const [call, reply] = callWait(undefined);
    if (call !== started) fail("another call was answered");
    callCancel(call);
    await new Promise((resolve) => setTimeout(resolve, 10));
    console.log(Date.now(), crypto.getRandomValues(new Uint32Array(1))[0]);
    output(JSON.stringify({ text, started: JSON.parse(reply).ok }));
  },
};
