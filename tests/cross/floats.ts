// Sums whose last bits would show a fused multiply and add.
const terms: number[] = Array.from({ length: 1000 }, (_, n) => Math.tan(n) ** 3);
const sum: number = terms.reduce((total, term) => total * 0.999 + term, 0);
return await tool("echo", { sum, shown: sum.toLocaleString("en-US") });
