const lucky = Math.random();
const total = await tool("shop.pay", 1);
await new Promise((resolve) => setTimeout(resolve, 1));
[lucky, total + (await tool("shop.pay", 2))];
