pay(|attempt| #{ amount: 40, idempotency_key: "order-7" })
