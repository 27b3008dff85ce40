// Strings: formatting, searching, splitting and comparing them.

let words = "the quick Invoice was sent to Zoë on Monday, and paid in full by transfer".split(" ");
let messages = [];
for number in 0..4000 {
    let text = "";
    for n in 0..4 + number % 9 {
        text += words[(number + n * n) % words.len()] + " ";
    }
    messages.push(`  [${number}] ${text}<ann.${number % 89}@example.org> ${number / 7.0}`);
}

let counts = #{};
let letters = 0;
for line in messages.join("\n").split("\n") {
    line.trim();
    let parts = line.split("] ");
    if parts[0].starts_with("[") && !parts[1].contains("Monday") {
        for word in parts[1].split(" ") {
            word.replace(",", "");
            let key = word.to_lower();
            counts[key] = (counts[key] ?? 0) + parse_int(parts[0].sub_string(1)) % 3;
        }
    }
    for at in 0..line.index_of("]") {
        letters += switch line[at] { '0' => 0, '1' | '2' => 1, _ => 2 };
    }
}
messages.sort();
[counts.len(), letters, messages.filter(|line| line.ends_with("5")).len()]
