tool("shop.pay", 1)
x = = 1
