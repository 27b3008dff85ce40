// Arrays of maps: building, joining, grouping, sorting and ranking them.

fn order(number) {
    let cities = ["Lyon", "Osaka", "Quito", "Perth", "Tartu", "São Paulo", "Accra"];
    #{
        number: number,
        customer: `c${number * 31 % 700}`,
        city: cities[number % cities.len()],
        total: number * 37 % 1000 / 8.0,
        paid: number % 5 != 0,
        lines: [#{ sku: "sku-" + number % 9, count: number % 4 }],
    }
}

fn discount(rates, item) {
    if item.city in rates { rates[item.city] } else { 0.0 }
}

let orders = [];
for number in 0..8000 {
    orders.push(order(number));
}

let rates = #{ Lyon: 0.1, Perth: 0.25 };
let spent = #{};
let sold = #{};
let by_city = #{};
let unpaid = [];
for (item, index) in orders {
    if item.paid && item.note == () {
        spent[item.customer] = (spent[item.customer] ?? 0.0) + item.total * (1.0 - discount(rates, item));
    } else {
        unpaid.push(#{ at: index, who: item.customer, text: `owes ${item.number} in ${item.city}` });
    }
    for line in item.lines {
        if line.sku !in sold { sold[line.sku] = 0; }
        sold[line.sku] += line.count;
    }
    by_city[item.city] = (by_city[item.city] ?? []) + [item.number];
}

let large = orders.filter(|item| item.total > 90.0 || item.city == "Accra");
let labels = large.map(|item| #{ id: item.number, label: item.city.to_upper() });
let groups = orders.group_by(|item| item.city);
let means = groups.keys().map(|city| [city, groups[city].mean(|item| item.total)]).from_entries();
let count = orders.reduce(|sum, item| sum + item.lines.len(), 0);
orders.sort_by(|item| item.customer);
orders.sort_desc(|item| item.number % 613);
large.sort(|a, b| a.number % 7 - b.number % 7);
let best = spent.entries().order_desc(|pair| pair[1]).slice(0, 10);
let at = 0;
while at < unpaid.len() {
    unpaid[at].reminded = unpaid[at].who.len() > 3;
    at += 1;
}
[best, means, count, labels.unique(|item| item.label), orders.count_by(|item| item.paid)]
