const before = Date.now() / 1000;
await new Promise((resolve) => setTimeout(resolve, 20));
[before, Date.now() / 1000];
