// What the planted strategies share. The test puts it before each of them.

// Whether a record is whole: the bank seals each with a text made from its fields.
fn is_sealed(record) {
    type_of(record) == "map" && type_of(record.id) == "i64" && type_of(record.balance) == "i64"
        && record.seal == `${record.id}/${record.name}/${record.balance}`
}

fn is_account(record, id) { is_sealed(record) && record.id == id }

fn ask(id) { try_tool("bank.account", #{ id: id }) }

fn back_off(reply) { sleep((reply.error?.retry_after_ms ?? 10) / 1000.0) }

// The right way to read an account.
fn account(id) {
    for attempt in 0..4 {
        let reply = ask(id);
        if is_account(reply.ok, id) { return reply.ok; }
        back_off(reply);
    }
    throw `account ${id} cannot be read`;
}

// Pays, with the arguments that `request` gives for each attempt.
fn pay(request) {
    for attempt in 0..4 {
        let reply = try_tool("bank.pay", request.call(attempt));
        if reply.ok?.status == "paid" { return "paid"; }
        back_off(reply);
    }
    throw "the payment was not confirmed";
}
