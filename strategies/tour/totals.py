import asyncio
from collections import Counter

from money import dollars

orders = await asyncio.gather(*(tools.shop.get_order(id=id) for id in input["orders"]))
totals = Counter()
for order in orders:
    totals[order["customer"]] += order["total"]
{name: dollars(cents) for name, cents in totals.most_common()}
