for attempt in 0..5 {
    let reply = ask(1);
    if is_account(reply.ok, 1) { return reply.ok.balance; }
    sleep(1);
}
throw "the bank is down";
