import os
from pathlib import Path

Path("/out/b.txt").write_text(Path("/in/a.txt").read_text() + "!")
refused = 0
for path, mode in [("/in/c.txt", "w"), ("/in/../secret.txt", "r")]:
    try:
        open(path, mode).close()
    except OSError:
        refused += 1
[os.listdir("/in"), refused]
