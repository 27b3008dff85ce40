text = "x"
while True:
    try:
        text += text
    except BaseException:
        pass
