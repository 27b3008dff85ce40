// Retries a refund after any error. That is a bug: the attempt that failed may have paid.
for attempt in 1..=4 {
    let reply = try_tool("shop.refund", #{ id: 7, amount: 4500 });
    if "ok" in reply {
        return tool("shop.get_order", #{ id: 7 }).refunded;
    }
}
throw "the refund failed four times";
