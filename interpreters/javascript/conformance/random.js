[Math.random(), Math.random()];
