[random(), random()]
