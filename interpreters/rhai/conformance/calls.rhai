let refused = ();
try { tool("shop.secret"); } catch (error) { refused = error.kind; }
metric("paid", 3);
event("done", #{ n: 1 });
[tool("shop.pay", 3), refused]
