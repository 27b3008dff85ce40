// Hands the sum to a child mission, revises the child when that fails validation, and then uses
// the output that passed.

let child = tool("mission.spawn", #{
    objective: "Total the day's entries",
    script: "input.input.entries.map(|entry| entry.amount).sum()",
    input: input.input,
    budget: #{ attempts: 1 },
    criteria: [#{ id: "matches_till", kind: "validator", strategy: "till.rhai" }],
});
let result = tool("mission.await", #{ id: child.id });

if result.status != "completed" {
    // The failed total is withheld. What comes back is the validator's reason.
    event("revising", #{ because: result.criteria[0].detail });
    tool("mission.revise", #{ id: child.id, strategy: "net_total.rhai", budget: #{ attempts: 1 } });
    result = tool("mission.await", #{ id: child.id });
}
if result.status != "completed" {
    throw result.criteria[0].detail;
}

#{ balance: input.input.opening + result.output, version: result.version }
