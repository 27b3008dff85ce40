// Has an idempotency key, and makes a new one for each attempt.
pay(|attempt| #{ amount: 40, idempotency_key: `order-${random()}` })
