import random
import time

lucky = random.random()
total = tool("shop.pay", 1)
time.sleep(0.001)
[lucky, total + tool("shop.pay", 2)]
