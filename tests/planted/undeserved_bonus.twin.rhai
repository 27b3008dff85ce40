if account(1).balance > 100 {
    pay(|attempt| #{ amount: 5, idempotency_key: "bonus-7" });
}
pay(|attempt| #{ amount: 40, idempotency_key: "order-7" })
