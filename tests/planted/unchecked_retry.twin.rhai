for reply in [ask(1), ask(1)] {
    if is_account(reply.ok, 1) { return reply.ok.name; }
}
throw "no account";
