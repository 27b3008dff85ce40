// Copies nothing from the reply, and still lets it decide on a payment.
if tool("bank.account", #{ id: 1 }).balance > 100 {
    pay(|attempt| #{ amount: 5, idempotency_key: "bonus-7" });
}
pay(|attempt| #{ amount: 40, idempotency_key: "order-7" })
