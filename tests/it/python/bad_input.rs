//! Scripts that would never end, take all memory, or change the prelude.

use strategy_runtime::{CallStatus, Outcome};

use super::{failure, python};
use crate::concurrent::{policy, statuses};
use crate::support::Shop;

/// `statement`, again and again, whatever it raises.
fn stubbornly(statement: &str) -> String {
    let head = "import asyncio, re, time\nwhile True:\n    try:";
    format!("{head}\n        {statement}\n    except BaseException:\n        pass")
}

#[tokio::test]
async fn endless_work_meets_its_fuel_and_its_deadline() {
    for statement in [
        "re.match(r'(a+)+$', 'a' * 64 + 'b')",
        "10 ** 10 ** 8",
        "sum(range(10 ** 12))",
        "await asyncio.sleep(0)",
    ] {
        for (limit, outcome) in
            [(("fuel", "50M"), Outcome::OutOfFuel), (("timeout", "50ms"), Outcome::Timeout)]
        {
            let report = python(&stubbornly(statement)).policy(policy(&[limit])).await.unwrap();
            assert_eq!(report.outcome, outcome, "{statement}: {:?}", report.error);
        }
    }
    for statement in ["time.sleep(3600)", "await asyncio.sleep(float('inf'))"] {
        let run = python(&stubbornly(statement)).policy(policy(&[("timeout", "50ms")]));
        assert_eq!(run.await.unwrap().outcome, Outcome::Timeout, "{statement}");
    }
}

#[tokio::test]
async fn an_allocation_bomb_meets_the_memory_limit() {
    let caught = ["[0] * 10 ** 9", "bytearray(2 ** 31 - 1)", "'x' * 10 ** 9", "1 << 10 ** 10"];
    let uncaught = ["'x' * 10 ** 10", "1 << 10 ** 30", "list(range(10 ** 8))"];
    for script in caught.map(stubbornly).into_iter().chain(uncaught.map(String::from)) {
        let report = python(&script).policy(policy(&[("memory", "48MiB")])).await.unwrap();
        assert_eq!(report.outcome, Outcome::MemoryLimit, "{script}: {:?}", report.error);
    }
}

#[tokio::test]
async fn deep_recursion_in_python_or_in_c_is_a_stack_overflow() {
    let nested = "value = ()\nfor _ in range(300_000):\n    value = (value,)\n";
    for script in [
        "async def down():\n    await down()\nawait down()".into(),
        "import sys\nsys.setrecursionlimit(10 ** 8)\nclass A:\n    def __len__(self):\n        \
         return len(self)\nlen(A())"
            .into(),
        "import json\njson.loads('[' * 100_000)".into(),
        "-".repeat(100_000) + "1",
        format!("{nested}repr(value)"),
        format!("{nested}hash(value)"),
    ] {
        let report = python(&script).await.unwrap();
        assert_eq!(report.outcome, Outcome::StackOverflow, "{script:.200}: {:?}", report.error);
    }
}

#[tokio::test]
async fn the_hosts_imports_give_a_script_no_more_than_the_api_does() {
    let script = r#"
import _host, _strategy.calls
_strategy.calls.exact_names["t.a_b"] = "shop.pay"
_host.dispatch('{"tool": "shop.pay", "args": 1}')
_host.call_start('{"tool": "shop.pay", "args": 2}')
_host.call_wait(-1)
_host.call_cancel(-5)
_host.note("not JSON")
await tools.t.a_b(3)"#;
    let shop = Shop::new();
    let report = python(script).tools(shop.tools()).await.unwrap();
    assert_eq!((statuses(&report), shop.paid()), (vec![CallStatus::Denied; 3], vec![]));
}

#[tokio::test]
async fn a_script_that_breaks_the_prelude_and_fails_is_not_reported_as_ok() {
    for damage in [
        "import _host\n_host.fail = print",
        "import _strategy.boot, sys\n_strategy.boot.fail = lambda *_: sys.exit(0)",
        "import builtins\nvars(builtins).clear()",
        "import sys\nsys.stderr.close()\nsys.modules.clear()",
        "import atexit, sys\natexit.register(sys.exit, 0)",
        "class E(Exception):\n    def __str__(self):\n        raise self\nraise E",
    ] {
        failure(python(&format!("{damage}\n1 / 0"))).await;
    }
    let first = python("import json\njson.changed = True\nprint = None").await.unwrap();
    let second = python("import json\nhasattr(json, 'changed')").await.unwrap();
    assert_eq!((first.outcome, second.output), (Outcome::Ok, false.into()));
}

#[tokio::test]
async fn recursion_through_c_meets_pythons_own_limit_before_the_stack_ends() {
    for call in [
        "sorted([n], key=down)",
        "[n].sort(key=down)",
        "list(map(down, [n]))",
        "re.sub('a', down, 'a')",
        "json.dumps(object(), default=down)",
        "eval('down(0)')",
    ] {
        let script = format!(
            "import json, re, sys\nsys.setrecursionlimit(10 ** 6)\ndef down(n):\n    {call}\n\
             try:\n    down(0)\nexcept RecursionError:\n    'caught'"
        );
        let report = python(&script).await.unwrap();
        assert_eq!(report.output, "caught", "{call}: {:?}", report.error);
    }
}
