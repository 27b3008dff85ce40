// A solver: it sees the prompt alone. This one forgets the deadline, so it gets a late return wrong.
let words = input.prompt.split(" ");
let cents = parse_int(words[words.index_of("cents") - 1]);
let percent = parse_int(words[words.index_of("percent") - 1]);

if "opened" in words { cents - cents * percent / 100 } else { cents }
