// Integers and floats, on the short cut for arithmetic and off it.

fn steps(number) {
    let count = 0;
    while number != 1 {
        number = if number % 2 == 0 { number / 2 } else { 3 * number + 1 };
        count += 1;
    }
    count
}

fn ways(amount, coin) {
    if amount <= 0 || coin == 0 { return if amount == 0 { 1 } else { 0 }; }
    ways(amount - coin, coin) + ways(amount, coin / 2)
}

fn depth(tree) {
    if type_of(tree) == "array" { 1 + max(depth(tree[0]), depth(tree[1])) } else { 0 }
}

let longest = 0;
for number in 1..2000 {
    let count = steps(number);
    if count > longest { longest = count; }
}

let is_prime = [];
is_prime.pad(30000, true);
for number in 2..174 {
    if !is_prime[number] { continue; }
    for multiple in range(number * number, is_prime.len(), number) { is_prime[multiple] = false; }
}

let points = [];
for n in 0..1000 { points.push([n / 1000.0, (n * 17 % 100).to_float().sqrt()]); }
let slope = 0.0;
for turn in 0..30 {
    for at in 0..1000 { slope -= 0.01 * (slope * points[at][0] - points[at][1]) * points[at][0]; }
}

let tree = 1;
for level in 0..10 { tree = [tree, tree]; }
[longest, ways(90, 32), slope, depth(tree)]
