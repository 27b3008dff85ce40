// The bits of NaNs, the maths library, and all else that could differ between processors.
const big = (await tool("echo", 1e308)) * 10;
const values = [big - big, big * 0, -(big - big), Math.sqrt(-big), 0.1 * 10 - 1, 5e-324 / 2];
for (let n = 1; n < 200; n++) {
  values.push(...[Math.sin, Math.exp, Math.log, Math.cbrt, Math.fround].map((f) => f(n / 7)));
}
const bits = [Float64Array, Float32Array].map((Floats) => [...new Uint32Array(Floats.from(values).buffer)]);
await Promise.all([tool("echo", bits), tool("echo", [Date.now(), Math.random()])]);
return [bits, big | 0, Math.min(0, -0), 1e21.toString(7)];
