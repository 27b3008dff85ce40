let lucky = random();
let total = tool("shop.pay", 1);
sleep(0.001);
[lucky, total + tool("shop.pay", 2)]
