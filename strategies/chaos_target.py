"""Asks `echo` a question and checks the answer, with a bounded number of retries. Whatever the
tool does, it returns the right answer or fails loudly. The twin of chaos_target.rhai.
"""

import itertools
import time

ATTEMPTS = 5
FIRST_WAIT_MS = 50
LONGEST_WAIT_MS = 5000
PERMANENT = {"denied", "unknown_tool", "invalid_args"}


def ask(name: str, question: str) -> str:
    for attempt in itertools.count(1):
        wait_ms = FIRST_WAIT_MS << (attempt - 1)
        try:
            reply = tool(name, {"question": question})
        except ToolError as error:
            if error.kind in PERMANENT:
                raise
            # Asking twice does no harm. Before retrying a write, look at `error.maybe_applied`.
            cause, wait_ms = error.message, max(wait_ms, error.retry_after_ms or 0)
        else:
            if isinstance(reply, dict) and reply.get("question") == question:
                # Not in the output, which should be the same however bumpy the way to it was.
                metric("attempts", attempt)
                return reply["question"]
            cause = "the answer was wrong"

        if attempt == ATTEMPTS or wait_ms > LONGEST_WAIT_MS:
            raise RuntimeError(f"gave up after attempt {attempt}: {cause}")
        time.sleep(wait_ms / 1000)


given = input or {}
# Any tool that returns its arguments will do.
{"answer": ask(given.get("tool", "echo"), given.get("question", "Is anyone there?"))}
