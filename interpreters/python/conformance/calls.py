refused = None
try:
    tool("shop.secret")
except ToolError as error:
    refused = error.kind
metric("paid", 3)
event("done", {"n": 1})
[tool("shop.pay", 3), refused]
