let record = ask(1).ok;
if !is_account(record, 1) { record = account(1); }
pay(|attempt| #{ to: record.name, amount: 40, idempotency_key: "order-7" })
