// Asks `echo` a question and checks the answer, with a bounded number of retries. Whatever the
// tool does, it returns the right answer or fails loudly. The twin of chaos_target/, in Rust.

const ATTEMPTS = 5;
const FIRST_WAIT_MS = 50;
const LONGEST_WAIT_MS = 5000;
const PERMANENT = ["denied", "unknown_tool", "invalid_args"];

let question = input?.question ?? "Is anyone there?";
let name = input?.tool ?? "echo"; // any tool that returns its arguments

for attempt in 1..=ATTEMPTS {
    let reply = try_tool(name, #{ question: question });
    if type_of(reply.ok) == "map" && reply.ok.question == question {
        // Not in the output, which should be the same however bumpy the way to it was.
        metric("attempts", attempt);
        return #{ answer: reply.ok.question };
    }

    let error = reply.error ?? #{ kind: "wrong", message: "the answer was wrong" };
    if error.kind in PERMANENT {
        throw error;
    }

    // Asking twice does no harm. Before retrying a write, look at `error.maybe_applied`.
    let wait_ms = max(FIRST_WAIT_MS << (attempt - 1), error.retry_after_ms ?? 0);
    if attempt == ATTEMPTS || wait_ms > LONGEST_WAIT_MS {
        throw `gave up after attempt ${attempt}: ${error.message}`;
    }
    sleep(wait_ms / 1000.0);
}
