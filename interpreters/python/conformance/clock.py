import time

before = time.time()
time.sleep(0.02)
[before, time.time()]
