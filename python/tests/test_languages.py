"""Scripts in every language, through each function that takes one."""

import pickle

import pytest

import strategy_runtime as sr
from strategy_runtime import chaos, scenario
from support import LANGUAGES, ROOT, SHOP, conformance


@pytest.mark.parametrize("language", LANGUAGES)
def test_text_is_checked_run_resumed_and_replayed_in_its_language(language):
    findings = sr.check(conformance(language, "syntax"), language=language)
    assert [error.line for error in findings.errors] == [2]
    source = conformance(language, "chatter")
    stopped = sr.run(source, language=language, max_calls=2)
    resumed = sr.resume(pickle.loads(pickle.dumps(stopped)), max_calls=3)
    assert (resumed.outcome, resumed.usage.calls) == ("call_limit", 3)
    assert sr.replay(resumed, strategy=source, language=language, max_calls=3).divergence is None
    assert len(pickle.dumps(resumed)) < 20_000, "the interpreter does not travel"


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_strategy_keeps_its_language_when_pickled(language):
    compiled = sr.Runtime(pool=0).compile(conformance(language, "throws"), language=language)
    copy = pickle.loads(pickle.dumps(compiled))
    assert (copy.language, sr.run(copy).error.line) == (language, 3)


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_campaign_its_check_and_a_solver_are_in_the_language(language):
    with pytest.raises(sr.Error, match="boom"):
        chaos.run('tool("echo", 1)', check=conformance(language, "throws"), language=language)
    refund = scenario.load(SHOP / "env.toml")["refund"]
    episode = refund.run({"order_id": 1}, solver=conformance(language, "throws"), language=language)
    assert "boom" in episode.error.message


def test_values_keep_their_order_and_their_size_through_python():
    value = {"z": 2**64 - 1, "a": {"y": -(2**63), "b": 0.1}}
    tools = {"wrap": lambda inner: {"outer": inner, "after": 1}}
    output = sr.run('tool("wrap", inner=input)', value, language="python", tools=tools).output
    assert repr(output) == repr({"outer": value, "after": 1})
    assert sr.run("2**64 + 1", language="python").outcome == "failed"


def test_a_library_is_imported_and_a_wrong_language_or_a_file_name_is_refused():
    source, lib = "import money\nmoney.dollars(150)", ROOT / "strategies/tour/lib"
    assert sr.run(source, language="python", lib=lib).output == "$1.50"
    assert sr.Runtime(pool=0).compile(source, language="python").language == "python"
    assert sr.Strategy(ROOT / "strategies/hello.py").language == "python"
    with pytest.raises(sr.Error, match="`cobol` is not a language"):
        sr.run("1", language="cobol")
    with pytest.raises(TypeError, match=r"pass Path\('job.py'\)"):
        sr.run("job.py")


def test_each_language_has_its_primer():
    for language in LANGUAGES:
        assert sr.primer(language).startswith((ROOT / f"docs/primers/{language}.md").read_text())
    assert sr.primer() == sr.primer("rhai")
    with pytest.raises(sr.Error, match="not a language"):
        sr.primer("cobol")
