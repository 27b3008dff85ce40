"""`CodeTool`: the four tools of `strategy serve --language`, for an agent framework to carry.

Frameworks approve a call before it runs, and a script finds out only midway that it needs approval.
So the script is suspended, and it is the model's call to resume it that a person approves.
"""

import weakref
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Self, TypeVar

from . import _native
from ._code_messages import Reply, read_arguments, reply_of
from ._code_runs import KeptRun, Repls, Runs, new_secret, strategy_name
from ._errors import Error
from ._journal import Report, Store
from ._options import Options, Patterns, refuse_unknown, settled, several
from ._records import Waiting
from ._runtime import OPTIONS, Runtime, runtime_of
from ._schema import Schema
from ._session import OTHER_SOURCES, Plan, Session, tools_of
from ._strategy import Strategy
from ._tools import Functions, Tools

T = TypeVar("T")
Arguments = str | Mapping[str, Any]
Answers = Mapping[str, bool | str]
"""What a person said, by the id of each waiting call."""

_MEDIA = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")
_RUN_ARGUMENTS = {
    "repl": {
        "type": "string",
        "description": "Scripts given the same name share variables. "
        "If a result gives `repl`, use that",
    },
    "results": {"type": "object", "description": "{key: handle} puts an earlier output in `input`"},
    "resume": {"type": "string", "description": "A suspended run's handle"},
}


class CodeOptions(Options, total=False):
    language: str | None
    max_result: int | None
    media: Patterns | None
    runtime: Runtime | None


class Definition(NamedTuple):
    name: str
    description: str
    schema: Schema


class CodeTool:
    def __init__(self, functions: Functions | Tools | None, options: Mapping[str, Any]) -> None:
        refuse_unknown(options, CodeOptions.__optional_keys__)
        given = settled(options)
        if functions is not None:
            if "tools" in given:
                raise TypeError("give the functions first or as `tools`, not both")
            given["tools"] = functions
        self._language = given.get("language") or "python"
        self._lean = _native.Lean(self._language, _max_result(given.get("max_result")))
        self._media = _MEDIA if given.get("media") is None else several(given["media"])
        self._runtime = runtime_of(given)
        # Made once, so that MCP servers last from one script to the next.
        tools = tools_of(given)
        self.own_tools = None if tools is given.get("tools") else tools
        self._options = {key: it for key, it in given.items() if key in OPTIONS - OTHER_SOURCES}
        self._options["tools"] = tools

        folder = given.get("store") or self._runtime.store
        self._runs = Runs(Store(folder) if folder else None)
        native = self._runtime._for(given)
        self._repls = Repls(bool(folder), lambda name: native.repl(name).release())
        weakref.finalize(self, self._repls.release_all)

        with Session(self._options) as session:
            listed = self._lean.definitions(session.setup)
        self.definitions = {it[0]: Definition(*it) for it in listed}
        arguments = self.definitions["run_script"].schema["properties"]
        arguments |= _RUN_ARGUMENTS
        if self._language.lower() == "rhai":
            del arguments["repl"]

    def waiting(self, name: str, arguments: Arguments) -> list[Waiting]:
        """The calls that a person must approve before the model's call can go ahead."""
        try:
            args = read_arguments(arguments, self.definitions[name].schema)
            if set(args) != {"resume"}:
                return []
            return _approvals(self._runs.suspended(args["resume"]).report)
        except Error:
            # The call itself tells the model, and with no answers it approves nothing.
            return []

    def call(
        self, name: str, arguments: Arguments, answers: Answers, conversation: str | None
    ) -> Reply:
        try:
            step = self._step(name, arguments, answers, conversation)
            return step.perform() if isinstance(step, Plan) else step
        except Error as error:
            return Reply(str(error), is_error=True)

    async def call_async(
        self, name: str, arguments: Arguments, answers: Answers, conversation: str | None
    ) -> Reply:
        try:
            step = self._step(name, arguments, answers, conversation)
            return await step.perform_async() if isinstance(step, Plan) else step
        except Error as error:
            return Reply(str(error), is_error=True)

    def _step(
        self, name: str, arguments: Arguments, answers: Answers, conversation: str | None
    ) -> Plan[Reply] | Reply:
        args = read_arguments(arguments, self.definitions[name].schema)
        lean, offset = self._lean, args.get("offset", 0)
        if name == "search_tools":
            query, limit = args.get("query", ""), args.get("limit") or None
            return self._look_up(lambda it: lean.search(it.setup, query, limit, offset))
        if name == "describe_tools":
            return self._look_up(lambda it: lean.describe(it.setup, args.get("names", [])))
        if name == "get_run":
            report = self._runs.find(args.get("run", "")).report
            return self._reply(lean.page(report._native, args.get("path", ""), offset))
        if "resume" not in args:
            return self._run(args, conversation)
        if len(args) > 1:
            raise Error("a run goes on as it was started: give `resume` alone, or leave it out")
        return self._resume(args["resume"], answers)

    def _look_up(self, start: Callable[[Session], _native.Job]) -> Plan[Reply]:
        return Plan(self._options, OPTIONS, start, self._reply)

    def _run(self, args: Mapping[str, Any], conversation: str | None) -> Plan[Reply]:
        if not args.get("script", "").strip():
            raise Error('`script` is missing or empty: give source, such as {"script": "1 + 1"}')
        secret = new_secret()
        script = Strategy(args["script"], name=strategy_name(secret), language=self._language)
        input = {key: self._output(handle) for key, handle in args.get("results", {}).items()}
        keys, repl = [], None
        if "repl" in args:
            shown, repl = self._repls.open(conversation, args["repl"])
            if shown != args["repl"]:
                keys.append(("repl", shown))

        def start(session: Session) -> _native.Job:
            return self._runtime._start(session.setup, script, input or None, self._options, repl)

        return Plan(self._options, OPTIONS, start, lambda it: self._result(it, secret, keys))

    def _output(self, handle: str) -> Any:
        report = self._runs.find(handle).report
        if not report.ok:
            raise Error(f"the run {handle} has no output: its outcome is {report.outcome}")
        return report.output

    def _resume(self, handle: str, answers: Answers) -> Plan[Reply]:
        run = self._runs.suspended(handle)
        self._runs.claim(run)
        own = self._options.get("approver")

        def approver(call: Waiting) -> Any:
            if call.id in answers and call in run.report.waiting:
                return answers[call.id]
            return None if own is None else own(call)

        options = {**self._options, "approver": approver}
        plan = self._runtime._resume(run.report, "suspend", False, options)
        return Plan(options, OPTIONS, plan.start, lambda it: self._result(it, run.secret, []))

    def _result(self, native: _native.Report, secret: str, keys: list[tuple[str, str]]) -> Reply:
        run = KeptRun(Report(native), secret)
        self._runs.keep(run.report)
        error = _suspension(run) if run.is_suspended else None
        return self._reply(self._lean.result(native, [("handle", run.handle), *keys], error))

    def _reply(self, shown: Mapping[str, Any]) -> Reply:
        return reply_of(shown, self._media)


def _max_result(given: object) -> int:
    if given is None:
        return 16 << 10
    # A smaller page might hold nothing, and the model would ask for it for ever.
    if not isinstance(given, int) or not 1 << 10 <= given <= 1 << 30:
        raise ValueError(f"max_result is a number of bytes, from 1024 to 2**30, not {given!r}")
    return given


def _approvals(report: Report) -> list[Waiting]:
    return [call for call in report.waiting if call.reason == "approval"]


def _suspension(run: KeptRun) -> dict[str, str]:
    go_on = 'call run_script with {"resume": HANDLE}'
    if not _approvals(run.report):
        return {"message": "the run waits for a tool", "help": f"to try again later, {go_on}"}
    return {
        "message": "the run waits for approval; what it has done so far stands",
        "help": f"{go_on} now, which asks the user. Do not run the script again",
    }


class _ToolList(list[T]):
    """A framework's tools, and the MCP servers behind them."""

    def __init__(self, code: CodeTool, tools: Iterable[T]) -> None:
        super().__init__(tools)
        self._code = code

    def close(self) -> None:
        """Ends the MCP servers that it started. Using one again starts it again."""
        if self._code.own_tools:
            self._code.own_tools.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
