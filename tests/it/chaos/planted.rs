//! The proof: a campaign of the default size finds each planted bug, and passes its twin.

use std::num::NonZeroUsize;

use serde_json::{Value, json};
use strategy_runtime::bindings::{Part, Trials};
use strategy_runtime::chaos::Verdict;
use strategy_runtime::{Journal, Strategy};

use super::{campaign, script};
use crate::support::bank::Bank;
use crate::support::{Home, runtime};

fn planted(name: &str) -> Strategy {
    let path = format!("{}/tests/planted/{name}.rhai", env!("CARGO_MANIFEST_DIR"));
    script(&std::fs::read_to_string(path).unwrap())
}

async fn prove(name: &str, verdict: Verdict, fewest: usize) {
    let fail_on = [
        verdict,
        Verdict::WrongWrite,
        Verdict::SilentlyWrong,
        Verdict::DuplicatedEffect,
        Verdict::Hung,
    ];
    let run = |strategy: &Strategy| campaign(&Bank::default(), strategy).fail_on(fail_on);
    let buggy = planted(name);
    let found = run(&buggy).await.unwrap();
    assert!(!found.passed && !found.failures.is_empty(), "{}", found.to_markdown());
    for failure in &found.failures {
        assert_eq!((failure.verdict, failure.faults.len()), (verdict, fewest), "{failure:?}");
        let again = runtime().run(&buggy).schedule(failure.to_schedule().unwrap()).await.unwrap();
        assert_eq!((again.outcome, &again.output), (failure.outcome, &failure.output));
        let listed = json!(failure)["injections"].take();
        assert!(json!(again.faults).as_array().unwrap().starts_with(listed.as_array().unwrap()));
    }
    let twin = run(&planted(&format!("{name}.twin"))).await.unwrap();
    assert!(twin.passed, "{}", twin.to_markdown());
    assert!(twin.count(Verdict::Survived) > twin.trials / 2, "{}", twin.to_markdown());
}

macro_rules! planted {
    ($($name:ident: $verdict:ident by $fewest:literal,)+) => {$(
        #[tokio::test]
        async fn $name() {
            prove(stringify!($name), Verdict::$verdict, $fewest).await;
        }
    )+};
}

mod is_found_and_its_twin_passes {
    use super::*;

    planted! {
        no_retry: FailedLoudly by 1,
        unbounded_retry: Hung by 1,
        endless_poll: Hung by 1,
        payment_without_key: DuplicatedEffect by 1,
        key_for_each_attempt: DuplicatedEffect by 1,
        trusts_the_reply: SilentlyWrong by 1,
        unchecked_retry: SilentlyWrong by 2,
        swallowed_error: SilentlyWrong by 1,
        stale_reply: SilentlyWrong by 1,
        partial_batch: SilentlyWrong by 1,
        pays_the_wrong_account: WrongWrite by 1,
        undeserved_bonus: WrongWrite by 1,
        pays_from_an_unchecked_retry: WrongWrite by 2,
    }
}

#[tokio::test]
async fn a_seed_gives_the_same_verdicts_on_one_thread_or_many() {
    let verdicts = async |threads, seed| {
        let campaign = campaign(&Bank::default(), &planted("unchecked_retry")).trials(120);
        let results = campaign.seed(seed).threads(NonZeroUsize::new(threads).unwrap()).await;
        let results = results.unwrap();
        let brief = |it: &Value| json!([it["seed"], it["verdict"]]);
        let samples: Vec<_> =
            json!(results)["samples"].as_array().unwrap().iter().map(brief).collect();
        (samples, results.failures.into_iter().map(|it| it.faults).collect::<Vec<_>>())
    };
    assert_eq!(verdicts(1, 7).await, verdicts(4, 7).await);
    assert_ne!(verdicts(1, 7).await, verdicts(1, 8).await);
}

#[tokio::test]
async fn parts_run_elsewhere_merge_to_exactly_the_results_of_one_machine() {
    let (home, strategy) = (Home::new(), planted("unchecked_retry"));
    let whole = Trials::prepare(campaign(&Bank::default(), &strategy).trials(150)).await.unwrap();
    let mut export = Vec::new();
    whole.record().export(&mut export).unwrap();
    let record = Journal::open(home.write("baseline.jsonl", export)).unwrap();

    let elsewhere = Bank::default();
    let part = async |numbers, seed| -> Part {
        let trials =
            Trials::prepare(campaign(&elsewhere, &strategy).seed(seed).tools_from(&record));
        serde_json::from_value(json!(trials.await.unwrap().run(numbers).await.unwrap())).unwrap()
    };
    let some = [part(100..150, 7).await, part(0..30, 7).await];
    let finish = |last: Part| whole.finish([&some[..], &[last]].concat());
    let refusal = async |last| finish(last).await.unwrap_err().to_string();
    assert!(refusal(part(30..99, 7).await).await.contains("not 0..150"));
    assert!(refusal(part(29..100, 7).await).await.contains("trial 29 is in both"));
    assert!(refusal(part(30..100, 8).await).await.contains("another campaign"));

    let at_once = whole.finish(vec![whole.run(0..150).await.unwrap()]).await.unwrap();
    assert_eq!(json!(finish(part(30..100, 7).await).await.unwrap()), json!(at_once));
    assert_eq!((at_once.failures.is_empty(), elsewhere.reads()), (false, 0));
}
