let key = `order-${random()}`;
pay(|attempt| #{ amount: 40, idempotency_key: key })
