// The maths library, and sums whose last bits would show a fused multiply and add.
let values = [];
let sum = 0.0;
for n in 1..200 {
    let x = n.to_float() / 7.0;
    values += [x.sin(), x.exp(), x.ln(), x.sqrt(), x ** 0.3];
    sum = sum * 0.999 + x.tan();
}
tool("echo", [now(), random()]);
tool("echo", #{ values: values, sum: sum })
