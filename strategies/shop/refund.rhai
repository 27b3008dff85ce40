// A scenario: it sets a task, asks for the answer, and returns a reward.
let orders = [
    #{ cents: 5000, days: 3, opened: true },
    #{ cents: 1999, days: 12, opened: false },
    #{ cents: 8000, days: 45, opened: false },
    #{ cents: 12000, days: 30, opened: true },
];
let order = orders[input.order_id - 1];
let state = if order.opened { "opened" } else { "sealed" };

let answer = tool("scenario.ask", #{
    prompt: `An order of ${order.cents} cents comes back ${state} after ${order.days} days. `
        + `We refund nothing after 30 days, and keep ${input.fee_percent} percent of an item that was unsealed. `
        + "How many cents do we refund? Answer with the number alone.",
});

let fee = if order.opened { order.cents * input.fee_percent / 100 } else { 0 };
let due = if order.days > 30 { 0 } else { order.cents - fee };
if `${answer}`.trim() == `${due}` { 1.0 } else { 0.0 }
