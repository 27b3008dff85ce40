// Makes many calls at once and sums up the replies. One call's failure spoils none of the others.

let ids = input?.ids ?? [1, 2, 3, 4, 5, 6, 7, 8];
let name = input?.tool ?? "echo";

// A batch runs concurrently, and its replies come in the order of its requests.
let replies = tools(ids.map(|id| #{ tool: name, args: #{ id: id } }));

let found = [];
let failed = [];
for (reply, i) in replies {
    if "ok" in reply {
        found.push(reply.ok);
    } else {
        failed.push(#{ id: ids[i], kind: reply.error.kind });
    }
}

metric("failed", failed.len());
#{ found: found, failed: failed }
