while True:
    try:
        tool("echo", 1)
    except BaseException:
        pass
