"""Strings: formatting, searching, splitting and comparing them."""

import difflib
import html
import re
import textwrap
import unicodedata
from urllib.parse import parse_qs, quote, urlparse

SENTENCE = "the quick Invoice was sent to Zoë on Monday, and paid in full by transfer — thanks"
WORDS = SENTENCE.split()
ADDRESS = re.compile(r"(?P<user>[\w.]+)@(\w+)\.(com|org)\b")


def message(number):
    words = [WORDS[(number + n * n) % len(WORDS)] for n in range(4 + number % 9)]
    return f"  [{number:05d}] {' '.join(words)} <ann.{number % 89}@example.org> {number / 7:,.2f}"


def scan(messages):
    counts = {}
    for line in messages:
        head, _, rest = line.strip().partition("] ")
        if head.startswith("[") and "Monday" not in rest and head[1:].isdigit():
            for word in rest.split():
                word = word.rstrip(",.").lower()
                counts[word] = counts.get(word, 0) + len(word[:3])
        found = ADDRESS.search(line)
        label = "{}:{:>6}".format(found["user"].upper(), int(head[1:]))
        counts[label.replace(".", "_").split(":")[0] + "!"] = line.find("@") + line.count("e")
    return counts


def rewrite(messages):
    text = "\n".join(messages)
    masked = re.sub(r"\d+", lambda digits: "#" * len(digits.group()), text)
    capitals = re.findall(r"\b[A-Z][a-z]+", text)
    shifted = ""
    for character in text[:40000]:
        shifted += chr(ord(character) + 1) if character.isalpha() else character
    for line in sorted(text.splitlines())[:500]:
        textwrap.fill(html.escape(line.title()), 30)
        unicodedata.normalize("NFKD", line).encode("ascii", "ignore").decode()
        parse_qs(urlparse("https://example.org/find?q=" + quote(line)).query)
    return len(masked.encode()), len(capitals), repr(shifted), str(capitals)


for _ in range(3):
    messages = [message(number) for number in range(8000)]
    scan(messages)
    rewrite(messages)
difflib.SequenceMatcher(None, "".join(messages[:20]), "".join(messages[5:25])).ratio()
