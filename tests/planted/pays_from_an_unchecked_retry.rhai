// Checks the first reply and only the shape of the second. It takes two faults to show.
let record = ask(1).ok;
if !is_account(record, 1) { record = tool("bank.account", #{ id: 1 }); }
if type_of(record.name) != "string" { throw "no name"; }
pay(|attempt| #{ to: record.name, amount: 40, idempotency_key: "order-7" })
