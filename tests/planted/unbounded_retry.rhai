// Never gives up.
loop {
    let reply = ask(1);
    if is_account(reply.ok, 1) { return reply.ok.balance; }
    sleep(1);
}
