// Calling tools, and the formats that their data comes in.

let contacts = [];
for number in 0..3 * input.size {
    contacts.push(#{
        key: number * 1009,
        email: `user${number}@example.org`,
        about: if number % 9 == 0 { "Café owner" } else { "Said \"hi\"\n" },
        score: number / 3.0,
        flags: [true, (), number % 3],
        address: #{ zip: (10000 + number).to_string(), floor: number % 12 },
    });
}
for turn in 0..4 {
    parse_json(contacts.to_json());
}
let saved = 0;
for contact in contacts {
    try {
        saved += tool("crm.save", contact).address.floor;
        if contact.key % 50 == 0 { throw "skipped"; }
    } catch {
        saved -= 1;
    }
}
let replies = tools(contacts.map(|contact| #{ tool: "crm.find", args: #{ id: contact.key } }));
let table = contacts.map(|contact| #{ key: contact.key, email: contact.email }).to_csv();
[saved, replies.sum(|reply| reply.ok.id), parse_csv(table).len()]
