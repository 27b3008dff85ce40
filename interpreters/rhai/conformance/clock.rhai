let before = now();
sleep(0.02);
[before, now()]
