// Pages through the customers, credits those whose order was late, and mails each.
let page = 1;
let credited = 0;
while page != () {
    let reply = tool("crm.customers", #{ page: page });
    for customer in reply.customers {
        let text = `Dear ${customer.name}, thank you for your order.`;
        if customer.late_days > 3 {
            let amount = customer.late_days * 2;
            tool("crm.credit", #{ id: customer.id, amount: amount, idempotency_key: `late-${customer.id}` });
            text += ` We have credited you ${amount}.`;
            credited += 1;
        }
        tool("crm.mail", #{ to: customer.email, text: text, idempotency_key: `thanks-${customer.id}` });
    }
    page = reply.next;
}
#{ credited: credited }
