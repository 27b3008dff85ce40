let text = "";
for n in 0..input {
    text += `item-${n},Name ${n * 7 % 1000},${n % 3 == 0}` + "\n";
}
let total = 0;
for line in text.split("\n") {
    let fields = line.split(",");
    if fields.len() == 3 && fields[1].to_upper().contains("NAME 1") {
        total += parse_int(fields[0].sub_string(5));
    }
    total += line.len();
}
total
