// Checks that a record is whole, and not that it is the one asked for.
[1, 2].map(|id| {
    let record = tool("bank.account", #{ id: id });
    if !is_sealed(record) { throw "a damaged record"; }
    record.balance
})
