let id = account(1).id;
pay(|attempt| #{ account: id, amount: 40, idempotency_key: "order-7" })
