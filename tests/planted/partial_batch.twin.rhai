let replies = tools([1, 2, 3].map(|id| #{ tool: "bank.account", args: #{ id: id } }));
let total = 0;
for (reply, index) in replies {
    let id = index + 1;
    total += if is_account(reply.ok, id) { reply.ok.balance } else { account(id).balance };
}
total
