// Gives up at the first bad reply.
let reply = ask(1);
if !is_account(reply.ok, 1) { throw "no account"; }
reply.ok.balance
