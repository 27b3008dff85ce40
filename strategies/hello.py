"""The smallest useful strategy: it reads its input, calls a tool and returns a value."""

name: str = (input or {}).get("name", "world")
reply = tool("echo", {"greeting": f"Hello, {name}!"})  # `echo` returns its arguments
metric("letters", len(name))
reply  # the last expression is the output
