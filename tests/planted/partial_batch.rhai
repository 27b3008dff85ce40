// Adds up the part of a batch that arrived.
let replies = tools([1, 2, 3].map(|id| #{ tool: "bank.account", args: #{ id: id } }));
let total = 0;
for (reply, index) in replies {
    if is_account(reply.ok, index + 1) { total += reply.ok.balance; }
}
total
