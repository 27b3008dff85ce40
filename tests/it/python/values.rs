//! A script's output, and the JSON forms of its values.

use super::{expect_failures, expect_output, expect_outputs, failure, python};

#[tokio::test]
async fn the_output_is_the_last_expression_or_a_top_level_return() {
    expect_outputs(&[
        ("", "null"),
        ("x = 1", "null"),
        ("#!/usr/bin/env strategy\n'text'", r#""text""#),
        ("for n in range(9):\n    if n == 3:\n        return n\n0", "3"),
        ("try:\n    return 1\nexcept BaseException:\n    pass\n2", "1"),
        ("log = []\ntry:\n    return log\nfinally:\n    log.append(1)", "[1]"),
        ("from math import *\nreturn await tool('echo', floor(2.5))", "2"),
        ("if __name__ == '__main__':\n    abs(-1)\nelse:\n    2", "1"),
        ("try:\n    1 / 0\nexcept ZeroDivisionError:\n    'caught'", r#""caught""#),
        ("try:\n    1\nexcept Exception:\n    2\nelse:\n    3", "3"),
        ("match 1:\n    case 1:\n        'one'", r#""one""#),
        ("import io\nwith io.StringIO() as file:\n    file.write('abc')", "null"),
        ("import io\nwith io.StringIO('a') as file:\n    [file.read()]", r#"["a"]"#),
        ("import sys\nsys.exit(0)\n1", "null"),
    ])
    .await;
    expect_failures(&[("class A:\n    return 1", "'return' outside function")]).await;
}

#[tokio::test]
async fn each_documented_type_has_its_form() {
    let script = r#"
import collections, dataclasses, enum, pathlib, uuid
from datetime import date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

@dataclasses.dataclass
class Row:
    z: tuple
    a: set

Colour = enum.Enum("Colour", {"RED": "red"})
value = [
    Row((1, 2), {"b", "c", "a"}),
    [date(2024, 2, 29), time(9, 5), datetime(2024, 7, 1, tzinfo=ZoneInfo("Europe/Paris"))],
    [Decimal("12.50"), Decimal("1E+2"), Colour.RED, uuid.UUID(int=1), pathlib.Path("/a")],
    [collections.Counter("bab"), collections.deque([1]), range(2), {"k": 1}.values()],
    {2: 0, 1.5: 0, None: 0, False: 0, date(2024, 1, 1): 0, Colour.RED: 0},
    [2**64 - 1, -(2**63), 1.0, 0.1],
]
assert tool("echo", value) == await tools.echo(value)
value
"#;
    let expected = r#"[
        {"z": [1, 2], "a": ["a", "b", "c"]},
        ["2024-02-29", "09:05:00", "2024-07-01T00:00:00+02:00"],
        ["12.50", "100", "red", "00000000-0000-0000-0000-000000000001", "/a"],
        [{"b": 2, "a": 1}, [1], [0, 1], [1]],
        {"2": 0, "1.5": 0, "null": 0, "false": 0, "2024-01-01": 0, "red": 0},
        [18446744073709551615, -9223372036854775808, 1.0, 0.1]
    ]"#;
    expect_output(python(script), expected).await;
}

#[tokio::test]
async fn any_other_value_is_an_error_that_names_its_place() {
    expect_failures(&[
        ("{'a': [1, {'b': float('nan')}]}", "the output['a'][1]['b'] is nan"),
        ("tool('echo', rows=[b'x'])", "args['rows'][0] is of type bytes"),
        ("[object()]", "the output[0] is of type object"),
        ("(n for n in [1])", "make it a list"),
        ("[2**64]", "the output[0] does not fit 64 bits"),
        ("tool('echo', 10**20)", "args does not fit 64 bits"),
        ("-(10**5000)", "does not fit 64 bits"),
        ("{1: 'a', '1': 'b'}", "two keys that are both '1'"),
        ("{'a': {(1, 2): 0}}", "the output['a'] has the key (1, 2)"),
        ("['\\ud800']", "the output[0] holds half of a surrogate pair"),
        ("a = []\na.append(a)\na", "contains itself"),
        ("import decimal\ndecimal.Decimal('NaN')", "is NaN"),
    ])
    .await;
    assert_eq!(failure(python("x = b''\n\n[x]")).await.line, Some(3));
}

#[tokio::test]
async fn the_short_cuts_of_json_give_what_its_python_half_gives() {
    let policy = crate::support::limited(&[("timeout", "10m")]);
    expect_output(python(include_str!("json_short_cuts.py")).policy(policy), "null").await;
}

#[tokio::test]
async fn a_cycle_is_found_before_its_json_fills_the_memory() {
    let script = "import json\nd = {'text': 'x' * 5_000_000}\nd['self'] = d\njson.dumps(d)";
    let policy = crate::support::limited(&[("memory", "100MiB")]);
    let message = failure(python(script).policy(policy)).await.message;
    assert!(message.contains("Circular reference"), "{message}");
}
