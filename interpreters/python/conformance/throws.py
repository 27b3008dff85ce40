a = 1
b = 2
raise ValueError("boom")
