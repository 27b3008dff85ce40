// One attempt of mission.toml: refunds the first returned order that has not been paid back.
let orders = tool("shop.list_orders").orders;
let order = orders.find(|order| order.status == "returned" && order.refunded == 0);
tool("shop.refund", #{ id: order.id, amount: order.total, idempotency_key: `refund-${order.id}` });
#{ last_refunded: order.id }
