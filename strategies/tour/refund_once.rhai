// refund.rhai with an idempotency key, so that the shop pays once however often the request arrives.
let order = tool("shop.get_order", #{ id: input.order });
tool("shop.refund", #{ id: order.id, amount: order.total, idempotency_key: `refund-${input.order}` });
#{ refunded: order.total }
