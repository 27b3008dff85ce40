import random

[random.random(), random.random()]
