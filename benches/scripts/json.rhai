let document = parse_json(input);
let total = 0;
for order in document.orders {
    total += order.quantity;
}
total + document.to_json().len()
