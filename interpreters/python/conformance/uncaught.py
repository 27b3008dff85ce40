tool("shop.pay", 1)
tool("shop.secret")
