// The smallest useful strategy: it reads its input, calls a tool and returns a value.

let name = input?.name ?? "world";
let reply = tool("echo", #{ greeting: `Hello, ${name}!` }); // `echo` returns its arguments
metric("letters", name.len());
reply
