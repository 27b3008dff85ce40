"""Lists of dictionaries: building, joining, grouping, sorting and ranking them."""

import bisect
import copy
import heapq
import itertools
import operator
from collections import Counter, OrderedDict, defaultdict, deque

CITIES = ["Lyon", "Osaka", "Quito", "Perth", "Tartu", "São Paulo", "Accra"]


def order(number):
    return {
        "number": number,
        "customer": f"c{number * 31 % 700:04d}",
        "city": CITIES[number % len(CITIES)],
        "total": number * 37 % 1000 / 8,
        "paid": number % 5 != 0,
        "lines": [(f"sku-{n}", n + 1) for n in range(number % 4)],
        "note": None,
    }


def summarise(orders):
    by_city = defaultdict(list)
    spent = {}
    for item in orders:
        by_city[item["city"]].append(item)
        if item["paid"] and item.get("note") is None:
            spent[item["customer"]] = spent.get(item["customer"], 0.0) + item["total"]
    sold = Counter(sku for item in orders for sku, count in item["lines"] if count > 1)
    means = {city: sum(o["total"] for o in group) / len(group) for city, group in by_city.items()}
    best = sorted(spent.items(), key=lambda pair: (-pair[1], pair[0]))[:10]
    return sold.most_common(3), means, best, heapq.nlargest(5, spent.values())


def reshape(orders):
    key = operator.itemgetter("city")
    sizes = [len(list(group)) for _, group in itertools.groupby(sorted(orders, key=key), key)]
    unpaid = {item["customer"] for item in orders if not item["paid"]}
    large = {item["customer"] for item in orders if item["total"] > 90}
    merged = [{**item, "rank": rank} for rank, item in enumerate(reversed(orders))]
    merged.sort(key=lambda item: item["number"] % 613)
    totals = sorted(item["total"] for item in merged)
    places = [bisect.bisect(totals, item["total"]) for item in merged[::3]]
    rows = [dict(zip(item, item.values(), strict=True)) for item in merged[:2000]]
    return sizes, len(unpaid & large), any(p < 0 for p in places), copy.deepcopy(rows[:200])


def reach(size):
    edges = {node: [node * 2 % size, (node + 7) % size] for node in range(size)}
    seen, queue, recent = {0}, deque([(0, 0)]), OrderedDict()
    while queue:
        node, depth = queue.popleft()
        recent[node % 50] = depth
        for other in edges[node]:
            if other not in seen:
                seen.add(other)
                queue.append((other, depth + 1))
    return max(recent.values()), min(seen)


for _ in range(3):
    orders = [order(number) for number in range(12000)]
    summarise(orders)
    reshape(orders)
    reach(15000)
