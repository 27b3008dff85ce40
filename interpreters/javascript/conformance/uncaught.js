await tool("shop.pay", 1);
await tool("shop.secret");
