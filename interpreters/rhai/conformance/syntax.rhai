tool("shop.pay", 1);
let = ;
