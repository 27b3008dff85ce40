// The child's second version, which takes refunds off.

input.input.entries.map(|entry| if entry.kind == "refund" { -entry.amount } else { entry.amount }).sum()
