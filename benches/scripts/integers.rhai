// The steps of every Collatz sequence that starts below `input`.
let steps = 0;
for start in 1..input {
    let n = start;
    while n != 1 {
        if n % 2 == 0 { n /= 2; } else { n = 3 * n + 1; }
        steps += 1;
    }
}
steps
