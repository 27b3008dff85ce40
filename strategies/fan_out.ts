// Makes many calls at once and sums up the replies. One call's failure spoils none of the others.
// The twin of fan_out.rhai.

interface Failure {
  id: number;
  kind: string;
}

const ids: number[] = input?.ids ?? [1, 2, 3, 4, 5, 6, 7, 8];
const name: string = input?.tool ?? "echo";

// The calls overlap, and their results come in the order of the ids.
const results = await Promise.allSettled(ids.map((id) => tool(name, { id })));

const found: unknown[] = [];
const failed: Failure[] = [];
for (const [index, result] of results.entries()) {
  if (result.status === "fulfilled") {
    found.push(result.value);
  } else {
    failed.push({ id: ids[index], kind: (result.reason as ToolError).kind });
  }
}

metric("failed", failed.length);
({ found, failed });
