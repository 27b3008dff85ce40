await tool("shop.pay", 1);
const = ;
