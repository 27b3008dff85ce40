"""A solver: it sees the prompt alone. Unlike solver.rhai, it remembers the deadline."""

import re

prompt: str = input["prompt"]
cents, days, deadline, percent = map(int, re.findall(r"\d+", prompt))
fee = cents * percent // 100 if "opened" in prompt.split() else 0

0 if days > deadline else cents - fee
