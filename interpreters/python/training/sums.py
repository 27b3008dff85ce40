"""Integers, floats and the other kinds of number."""

import math
import random
import statistics
from decimal import Decimal
from fractions import Fraction


def primes(limit):
    is_prime = [True] * limit
    for number in range(2, math.isqrt(limit) + 1):
        if is_prime[number]:
            for multiple in range(number * number, limit, number):
                is_prime[multiple] = False
    return [number for number in range(2, limit) if is_prime[number]]


def steps(number):
    count = 0
    while number != 1:
        number = number // 2 if number % 2 == 0 else 3 * number + 1
        count += 1
    return count


def ways(amount, coins):
    if amount <= 0 or not coins:
        return 1 if amount == 0 else 0
    return ways(amount - coins[0], coins) + ways(amount, coins[1:])


def fit(points):
    slope = offset = 0.0
    for _ in range(60):
        for x, y in points:
            error = slope * x + offset - y
            if abs(error) > 1e-9:
                slope -= 0.01 * error * x
                offset -= 0.01 * error
    return round(slope, 3), math.sqrt(offset**2 + math.exp(-slope) / 2)


def checksum(values):
    total = 0
    for value in values:
        total = (total << 5 ^ total >> 3 ^ value) & 0xFFFFFFFF
    return total


random.seed(1)
checksum(primes(150000))
max(map(steps, range(1, 4000)))
ways(150, (50, 20, 10, 5, 2))
points = [(random.random(), random.gauss(2, 1)) for _ in range(3000)]
fit(points)
statistics.stdev(y for _, y in points), statistics.median(x for x, _ in points)
grid = [[random.randint(0, 9) for _ in range(50)] for _ in range(50)]
[[sum(a * b for a, b in zip(row, other, strict=True)) for other in grid] for row in grid]
sum((Decimal(n) / 7).quantize(Decimal("0.01")) * Decimal("1.19") for n in range(20000))
float(sum(Fraction(1, n) for n in range(1, 1500)))
len(str(math.factorial(1000) * pow(3, 2000, 10**300 + 7)))
