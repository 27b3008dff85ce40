// Checks the first reply, and only the shape of the second. It takes two faults to show.
let reply = ask(1);
if is_account(reply.ok, 1) { return reply.ok.name; }
let name = tool("bank.account", #{ id: 1 }).name;
if type_of(name) != "string" { throw "no name"; }
name
