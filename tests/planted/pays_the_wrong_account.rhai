// Pays whichever account the reply names.
let id = tool("bank.account", #{ id: 1 }).id;
pay(|attempt| #{ account: id, amount: 40, idempotency_key: "order-7" })
