order = tool("shop.get_order", id=input["order"])
tool("shop.refund", id=order["id"], amount=order["total"])
{"refunded": order["total"]}
