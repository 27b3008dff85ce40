"""Never ends, and catches every exception. A limit is not one, so the sandbox stops it all the
same, and keeps what it reported. Try `--timeout 1s` or `--fuel 100M`.
"""

event("started", {"plan": "count for ever"})

count = 0
while True:
    try:
        while True:
            count += 1
    except BaseException:
        print("still here")
