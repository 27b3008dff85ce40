let refused: string | undefined;
try { await tool("shop.secret"); } catch (error) { refused = (error as ToolError).kind; }
metric("paid", 3);
event("done", { n: 1 });
[await tool("shop.pay", 3), refused];
