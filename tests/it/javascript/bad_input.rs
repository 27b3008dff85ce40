//! Scripts that run away, or that break what the prelude relies on.

use strategy_runtime::Outcome;

use super::{failure, js, policy, ts};

#[tokio::test]
async fn each_runaway_ends_with_its_outcome_whatever_it_catches() {
    let limits = [("fuel", "300M"), ("memory", "32MiB")];
    for (source, outcome) in [
        ("/(a+)+$/.test('a'.repeat(60) + 'b')", Outcome::OutOfFuel),
        ("for (let n = 3n ** 9999n; ; ) n * n", Outcome::OutOfFuel),
        ("for (;;) await null", Outcome::OutOfFuel),
        ("'x'.repeat(2 ** 28)", Outcome::MemoryLimit),
        ("new ArrayBuffer(2 ** 30)", Outcome::MemoryLimit),
        ("(function f() { f() })()", Outcome::StackOverflow),
        ("await (async function f() { await f() })()", Outcome::StackOverflow),
        ("({ get x() { return this.x } }).x", Outcome::StackOverflow),
        ("JSON.parse('['.repeat(1e6))", Outcome::StackOverflow),
        ("eval('('.repeat(1e6))", Outcome::StackOverflow),
    ] {
        let guarded = format!("try {{ {source} }} catch {{}} finally {{ return 'caught' }}");
        let report = js(&guarded).policy(policy(&limits)).await.unwrap();
        assert_eq!(report.outcome, outcome, "{source}: {:?}", report.error);
    }
}

#[tokio::test]
async fn an_interval_that_is_never_cleared_ends_as_a_timeout() {
    let run = js("setInterval(() => {}, 5); 1").policy(policy(&[("timeout", "100ms")]));
    assert_eq!(run.await.unwrap().outcome, Outcome::Timeout);
}

#[tokio::test]
async fn a_script_that_nests_without_end_is_a_stack_overflow() {
    for opening in ["(", "[", "!", "x => "] {
        let source = opening.repeat(100_000);
        for run in [js(&source), ts(&source)] {
            let report = run.await.unwrap();
            assert_eq!(report.outcome, Outcome::StackOverflow, "{opening}: {:?}", report.error);
        }
    }
}

#[tokio::test]
async fn garbage_does_not_count_towards_the_limit_on_memory() {
    for garbage in [
        "const bytes = new Uint8Array(1 << 20); new (class { size() { return bytes.length } })().key = 1",
        "(async (bytes) => { await new Promise(() => {}); return bytes })(new Uint8Array(1 << 20))",
    ] {
        let source = format!("for (let turn = 0; turn < 200; turn++) {{ {garbage} }}");
        let report = js(&source).policy(policy(&[("memory", "32MiB")])).await.unwrap();
        assert_eq!(report.outcome, Outcome::Ok, "{garbage}: {:?}", report.error);
    }
}

#[tokio::test]
async fn ordinary_recursion_has_room() {
    let report = js("const sum = (n) => (n ? n + sum(n - 1) : 0); sum(5000)").await.unwrap();
    assert_eq!(report.output, 12_502_500, "{:?}", report.error);
}

#[tokio::test]
async fn a_script_that_tampers_gains_nothing() {
    failure(js("native.fail('x')"), "native is not defined").await;
    failure(js("await import('native.js')"), "cannot find the module").await;
    failure(js("Object.prototype.ok = 1; await tool('crm.refund')"), "crm.refund").await;
    let broken = "Array.prototype.filter = Array.prototype[Symbol.iterator] = null; throw 1";
    failure(js(broken), "its error cannot be shown").await;
}
