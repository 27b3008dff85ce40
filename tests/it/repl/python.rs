//! What lasts from one Python cell to the next.

use std::fs;

use serde_json::json;
use strategy_runtime::{Outcome, Policy, Strategy};

use super::{Work, ok, warnings};

#[tokio::test]
async fn variables_functions_and_imports_last_and_no_call_is_repeated() {
    for work in Work::warm_and_cold(Strategy::python) {
        work.value("import math\npaid = tool('shop.pay', 3)\nprint('once')").await;
        work.value("def area(): return math.floor(math.pi * paid ** 2)").await;
        work.value("paid += await tools.shop.pay(7)").await;
        let report = ok(work.cell("[area(), input]").input(json!("own")).await.unwrap());
        assert_eq!((&report.output, report.cell), (&json!([314, "own"]), Some(4)));
        assert_eq!((&*report.stdout, report.calls.len()), ("", 0));
        assert_eq!(work.shop.paid(), [3, 7]);
        work.replays(&report).await;
    }
}

#[tokio::test]
async fn a_cell_that_raises_keeps_what_it_set_and_its_traceback_shows_earlier_cells() {
    for work in Work::warm_and_cold(Strategy::python) {
        work.value("def share(n):\n    return 1 / n").await;
        let report = work.cell("a = 1\n\n\nb = share(0)").await.unwrap();
        assert_eq!((report.outcome, report.error.unwrap().line), (Outcome::Failed, Some(4)));
        assert!(report.stderr.contains("\"<cell 1>\", line 2, in share\n    return 1 / n"));
        assert!(work.error("a = 2 +").await.starts_with("SyntaxError"));
        assert!(work.error("import sys; a += 10; sys.exit(3)").await.contains("status 3"));
        assert_eq!(work.value("[a, 'b' in globals()]").await, json!([11, false]));
    }
}

#[tokio::test]
async fn clocks_and_randomness_go_on_and_are_the_same_after_a_rebuild() {
    for work in Work::warm_and_cold(Strategy::python) {
        let first = "import random, time, uuid\ntime.sleep(0.02)\n\
            drawn = [time.monotonic(), time.time(), random.random(), str(uuid.uuid4())]\n\
            random.seed(1)\ndrawn";
        let drawn = work.value(first).await;
        assert_eq!(work.value("drawn").await, drawn);
        let later = "[time.monotonic() >= drawn[0], str(uuid.uuid4()) == drawn[3], \
            random.random() == random.Random(1).random()]";
        assert_eq!(work.value(later).await, json!([true, false, true]));
    }
}

#[tokio::test]
async fn a_semaphore_serves_later_cells_and_a_failed_cell_leaves_no_task_behind() {
    for work in Work::warm_and_cold(Strategy::python) {
        let first = "import asyncio\nlane = asyncio.Semaphore(1)\n\
            async def pay(n):\n  async with lane: return await tools.shop.pay(n)\n\
            await asyncio.gather(pay(1), pay(2))";
        work.value(first).await;
        let failing = "go = asyncio.Event()\nasync def late():\n  await go.wait()\n  await pay(99)\n\
            task = asyncio.create_task(late())\nawait asyncio.sleep(0)\nraise ValueError('no')";
        assert_eq!(work.error(failing).await, "ValueError: no");
        let report = ok(work.cell("go.set()\nawait asyncio.gather(pay(3), pay(4))").await.unwrap());
        assert_eq!((&report.output, warnings(&report)), (&json!([3, 4]), String::new()));
        assert_eq!(work.shop.paid(), [1, 2, 3, 4]);
    }
}

#[tokio::test]
async fn an_open_file_lasts_and_is_flushed_and_obeys_each_cells_own_grant() {
    for work in Work::warm_and_cold(Strategy::python) {
        let log = work.home.write("out/log", "");
        let writable = Policy::new().dir_rw(work.home.path("out"), "/out");
        let cell = |source: &str, policy: &Policy| work.cell(source).policy(policy.clone());
        work.value("import os; os.path.exists('/out')").await;
        ok(cell("log = open('/out/log', 'a'); log.write('a')", &writable).await.unwrap());
        ok(cell("log.write('b')", &writable).await.unwrap());
        assert_eq!(fs::read_to_string(&log).unwrap(), "ab");

        let error = cell("1", &Policy::new()).await.unwrap_err();
        assert!(error.to_string().contains("has a file open"), "{error}");
        let read_only = Policy::new().dir(work.home.path("out"), "/out");
        let refused = cell("os.write(log.fileno(), b'c')", &read_only).await.unwrap();
        assert_eq!(refused.outcome, Outcome::Failed);
        ok(cell("log.close()", &read_only).await.unwrap());
        assert_eq!(work.value("os.path.exists('/out/log')").await, false);
        assert_eq!(fs::read_to_string(&log).unwrap(), "ab");
    }
}

#[tokio::test]
async fn a_later_cell_can_bring_a_library_and_a_variable() {
    for work in Work::warm_and_cold(Strategy::python) {
        work.home.write("lib/rates.py", "VAT = 20");
        work.error("import os\nos.environ.get('REGION')\nimport rates").await;
        let policy = Policy::new().lib(work.home.path("lib")).env("REGION", "eu");
        ok(work.cell("import rates").policy(policy).await.unwrap());
        assert_eq!(work.value("[rates.VAT, os.environ['REGION']]").await, json!([20, "eu"]));
    }
}
