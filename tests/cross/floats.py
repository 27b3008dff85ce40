"""The bits of NaNs, the maths library, and all else that could differ between processors."""

import asyncio
import math
import random
import struct
import time

big = float(tool("echo", 1e308)) * 10
nans = [big - big, big * 0, -(big - big), big / big, float("nan") + 1]
values = [f(n / 7) for n in range(1, 200) for f in (math.sin, math.exp, math.log, math.sqrt)]
values += [math.fma(0.1, 10, -1), 0.1 * 10 - 1, 5e-324 / 2, 2.2e-308 / 3]
bits = [struct.pack("<d", value).hex() for value in nans + values]
narrow = [struct.pack("<f", value).hex() for value in nans]
tool("echo", [time.time(), random.gauss(), list({"a", "b", "c", "d"})])
await asyncio.gather(tools["echo"](bits=bits), tools["echo"](bits=narrow), asyncio.sleep(0.01))
[bits, narrow]
