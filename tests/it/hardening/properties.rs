//! The cases, on bytes drawn from a seed. `STRATEGY_TEST_SEED` picks another seed, and
//! `STRATEGY_TEST_ROUNDS` multiplies the number of cases.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use proptest::collection::vec;
use proptest::num::u8::ANY;
use proptest::test_runner::{Config, RngSeed, TestError, TestRunner};

use super::cases::documents::assert_inert;
use super::cases::{self, Dice};
use crate::support::{Home, guests};

fn setting(name: &str) -> u32 {
    std::env::var(name).map_or(1, |text| text.parse().expect(name))
}

/// Checks `count` strings of up to `length` bytes. Each of `shares` is a way for a case to go, and
/// the least percentage of them that must go that way.
fn hold(count: u32, length: usize, shares: &[(&str, u32)], case: impl Fn(&[u8]) -> &'static str) {
    let count = count * setting("STRATEGY_TEST_ROUNDS");
    let config = Config {
        cases: count,
        rng_seed: RngSeed::Fixed(setting("STRATEGY_TEST_SEED").into()),
        // Taking a byte out changes every later choice. libFuzzer's `-minimize_crash` does better.
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Config::default()
    };
    let seen = RefCell::new(BTreeMap::<_, u32>::new());
    let result = TestRunner::new(config).run(&vec(ANY, length / 2..length), |bytes| {
        let way = case(&bytes);
        *seen.borrow_mut().entry(way).or_default() += 1;
        Ok(())
    });
    if let Err(TestError::Fail(cause, bytes)) = &result {
        panic!("{cause}\nfrom the bytes {}", hex::encode(bytes));
    }
    result.unwrap();
    let seen = seen.into_inner();
    println!("{seen:?}");
    for (way, percent) in shares {
        assert!(seen.get(way).unwrap_or(&0) * 100 >= percent * count, "{way}: {seen:?}");
    }
}

fn rolled(case: fn(&mut Dice<'_>) -> &'static str) -> impl Fn(&[u8]) -> &'static str {
    move |bytes| case(&mut Dice::new(bytes))
}

#[test]
fn any_request_gets_one_reply_and_only_a_sound_one_is_sent() {
    hold(600, 300, &[("answered", 15), ("refused", 25)], rolled(cases::abi_requests::check));
}

#[test]
fn no_call_of_any_import_reaches_outside_the_guests_memory_or_grants() {
    hold(500, 600, &[("finished", 15), ("wild pointer", 10)], rolled(cases::abi_calls::check));
}

#[test]
fn patterns_decide_as_a_reference_matcher_does() {
    hold(600, 160, &[("some sent", 25), ("none sent", 10)], rolled(cases::patterns::check));
}

#[test]
fn a_policy_file_means_what_it_says_or_is_refused_with_its_place() {
    let shares = [("read", 30), ("refused", 25), ("garbled and read", 1)];
    hold(600, 160, &shares, rolled(cases::policies::check));
}

#[test]
fn a_fault_spec_round_trips_and_is_safe_to_inject() {
    hold(400, 100, &[("struck", 35), ("refused", 10)], rolled(cases::faults::check));
}

#[test]
fn an_amount_is_exact_or_refused() {
    let shares = [("read", 20), ("out of range", 5), ("garbled and read", 5)];
    hold(5000, 60, &shares, rolled(cases::units::check));
}

#[test]
fn damage_to_a_journal_is_found_and_a_forgery_does_no_harm() {
    let shares = [("damaged", 10), ("sound", 5), ("replayed", 5), ("resumed", 10)];
    hold(400, 100, &shares, rolled(cases::journals::check));
}

#[test]
fn every_command_reads_a_forged_journal_or_refuses_it() {
    let home = Home::new();
    hold(40, 100, &[("shown", 40), ("refused", 10)], |bytes| {
        home.write("run.jsonl", cases::journals::forge(&mut Dice::new(bytes)));
        let views: [&[&str]; 5] = [
            &["verify"],
            &["show"],
            &["show", "--json"],
            &["show", "--markdown"],
            &["show", "--html", "page.html"],
        ];
        let codes = views.map(|view| {
            let ran = home.strategy(&[view, &["run.jsonl"]].concat());
            assert!(matches!(ran.code, Some(0..=2)), "{view:?}: {ran:?}");
            assert!(
                !format!("{}{}", ran.stdout, ran.stderr).contains('\u{1b}'),
                "{view:?}: {ran:?}"
            );
            ran.code == Some(0)
        });
        assert!(!codes[0] || codes == [true; 5], "{codes:?}");
        if codes[0] { "shown" } else { "refused" }
    });
}

#[test]
fn a_generated_script_replays_and_resumes_to_the_same_run() {
    let shares =
        [("resumed after a limit", 20), ("resumed after a crash", 8), ("stopped by a limit", 5)];
    hold(150, 300, &shares, rolled(cases::scripts::check));
}

#[test]
fn concurrent_tasks_replay_exactly_and_resume_with_no_write_repeated() {
    let shares = [("cut with a write out", 10), ("cut after a cancellation", 5), ("suspended", 3)];
    hold(150, 300, &shares, rolled(cases::tasks::check));
}

#[test]
fn asyncio_tasks_replay_exactly_and_resume_with_no_write_repeated() {
    let shares = [("cut with a write out", 10)];
    hold(40, 300, &shares, rolled(super::python_tasks::check));
}

#[test]
fn an_mcp_config_is_read_or_refused_with_its_place_and_no_credential() {
    let shares = [("read", 8), ("damaged and read", 25), ("refused", 15)];
    hold(1000, 200, &shares, rolled(cases::mcp_configs::check));
}

#[test]
fn an_openapi_file_gives_tools_that_can_be_shown_or_a_cause() {
    let shares = [("read", 30), ("read in part", 3), ("refused", 10)];
    hold(100, 200, &shares, rolled(cases::openapi::check));
}

#[test]
fn a_rest_call_stays_within_its_entry_and_shows_no_credential() {
    let shares = [("answered", 10), ("failed", 10), ("refused", 15)];
    hold(400, 300, &shares, rolled(cases::rest_calls::check));
}

#[test]
#[cfg(all(feature = "python", feature = "javascript"))]
fn any_schema_gives_inert_signatures_and_stubs_that_parse() {
    let shares = [("python", 20), ("typescript", 20), ("rhai", 20)];
    hold(150, 800, &shares, rolled(cases::signatures::check));
}

#[test]
fn a_mission_file_is_read_or_refused_and_a_pointer_measures_its_number() {
    let shares = [("read", 15), ("refused", 30), ("measured", 6)];
    hold(300, 200, &shares, rolled(cases::missions::check));
}

#[test]
fn a_damaged_skill_is_skipped_alone() {
    hold(60, 400, &[("some skipped", 50), ("all read", 1)], |bytes| {
        let home = Home::new();
        let sound = cases::skills::write(&mut Dice::new(bytes), &home.path(""));
        let ran = home.strategy(&["tools", "--skills", "."]);
        assert_eq!(ran.code, Some(0), "{ran:?}");
        assert_inert(&ran.stderr);
        assert!(sound.iter().all(|name| !ran.stderr.contains(&format!("./{name}"))), "{ran:?}");
        if ran.stderr.contains("is skipped: ") { "some skipped" } else { "all read" }
    });
}

#[test]
#[cfg(all(feature = "python", feature = "javascript"))]
fn a_garbled_script_ends_in_an_outcome_of_its_own_and_replays() {
    let shares = [("finished", 25), ("refused", 25)];
    hold(100, 200, &shares, rolled(cases::sources::check));
}

#[test]
#[cfg(all(feature = "python", feature = "javascript"))]
fn a_repl_with_damaged_journals_is_rebuilt_as_it_was_or_refused() {
    let shares = [("rebuilt", 15), ("refused", 25)];
    hold(80, 200, &shares, rolled(cases::cells::check));
}

/// The module that wasm-smith makes of these bytes.
fn smith(bytes: &[u8]) -> Vec<u8> {
    static SMITH: LazyLock<PathBuf> = LazyLock::new(|| {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        // Optimising the parser takes far longer than it saves on these few modules.
        let plain = "--config=profile.dev.package.wasmparser.opt-level=0";
        guests::cargo(&root.join("fuzz/smith"), &["build", "--locked", plain]);
        guests::target_folder().join("debug/smith")
    });
    let mut command = Command::new(&*SMITH);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(bytes).unwrap();
    let made = child.wait_with_output().unwrap();
    assert!(made.status.success());
    made.stdout
}

#[test]
fn a_generated_module_ends_within_its_limits_and_replays() {
    let shares = [("finished", 20), ("stopped", 15), ("failed", 3)];
    hold(100, 4000, &shares, |bytes| cases::modules::check(smith(bytes), &mut Dice::new(bytes)));
}

#[test]
#[cfg(feature = "component")]
fn a_generated_component_ends_within_its_limits_and_replays() {
    use super::components::around;
    let shares = [("finished", 20), ("stopped", 5), ("failed", 5)];
    hold(80, 300, &shares, rolled(cases::components::check));
    hold(30, 4000, &[("finished", 20), ("stopped", 10)], |bytes| {
        cases::modules::check(around(&smith(bytes)), &mut Dice::new(bytes))
    });
}

#[test]
#[cfg(feature = "component")]
fn no_file_call_of_a_component_reaches_outside_its_grants() {
    hold(100, 400, &[("finished", 40), ("stopped", 3)], rolled(super::components::check_files));
}
