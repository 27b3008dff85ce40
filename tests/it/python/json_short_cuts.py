"""Holds the short cuts of `json` to the half of that module which is written in Python."""

import collections
import enum
import json
import random

dice = random.Random(1)
PIECES = ["a", "key", " ", "~", "\x7f", "\0", "\n", '"', "\\", "/", "é", "中", "😀", "x" * 60]
PLAIN = [0, -1, 2**63 - 1, -(2**63), 0.0, -0.0, 1e-4, 9e-5, 1e15, 1e16, 5e-324, True, False, None]
ODD = [
    2**63,
    float("nan"),
    float("-inf"),
    "\ud83d",
    {1: 2, None: 3},
    {(): 1},
    {3},
    collections.OrderedDict(b=1),
    enum.IntEnum("Size", "SMALL").SMALL,
]
OPTIONS = [
    {},
    {"indent": 2},
    {"indent": 0},
    {"indent": "→", "separators": ("·", "")},
    {"ensure_ascii": False, "separators": (",", ":")},
    {"sort_keys": True},
    {"default": list, "allow_nan": False, "skipkeys": True},
]


def text():
    return "".join(dice.choices(PIECES, k=dice.randrange(4)))


def number():
    digits = dice.randrange(-(10**18), 10**18) // 10 ** dice.randrange(19)
    return dice.choice([digits, digits / 10 ** dice.randrange(20)])


def value(depth):
    members = range(dice.randrange(4) if depth else 0)
    makers = [
        text,
        number,
        lambda: dice.choice(ODD if dice.random() < 0.1 else PLAIN),
        lambda: dice.choice([list, tuple])(value(depth - 1) for _ in members),
        lambda: {text(): value(depth - 1) for _ in members},
    ]
    return dice.choice(makers)()


def write_in_python(value, **options):
    return "".join(json.JSONEncoder(**options).iterencode(value))


def read_in_python(source, **options):
    decoder = json.JSONDecoder(**options)
    decoder.scan_once = json.scanner.py_make_scanner(decoder)
    return decoder.decode(source)


def result(function, *args, **options):
    try:
        return repr(function(*args, **options))
    except (TypeError, ValueError) as error:
        return type(error)


def assert_reads_alike(source):
    for options in [{}, {"parse_float": str, "object_pairs_hook": list}]:
        ours = result(json.loads, source, **options)
        assert ours == result(read_in_python, source, **options), source


cycle, deep = [], []
cycle.append({"cycle": cycle})
for _ in range(80):
    deep = [deep]
many_keys = [{f"key {n}": n for n in range(600)}] * 2
samples = [cycle, deep, many_keys, [number() for _ in range(3000)]]
samples += [[value(3), value(3)] for _ in range(300)]
written = 0
for sample in samples:
    for options in OPTIONS:
        ours = result(json.dumps, sample, **options)
        assert ours == result(write_in_python, sample, **options), (sample, options)
        if isinstance(ours, str):
            written += 1
            source = json.dumps(sample, **options)
            assert_reads_alike(source)
            assert_reads_alike(source[: dice.randrange(len(source))])
for source in ["-0", "-0.0", "1E2", "1.50", "0.00000000000001", "-", '{"a', '{"a\n":1}', '{"']:
    assert_reads_alike(source)
assert written > 2000, written
