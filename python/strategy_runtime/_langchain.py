"""The code tool as LangChain tools."""

from typing import Any, Unpack

from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, StructuredTool, ToolException
from langgraph.types import interrupt

from ._code_messages import Media, Reply
from ._code_tool import Answers, CodeOptions, CodeTool, Definition, _ToolList
from ._records import Waiting
from ._tools import Functions, Tools

_DECISIONS = ["approve", "reject"]


class CodeTools(_ToolList[BaseTool]):
    """A list of tools that let an agent script these functions, and the servers in `mcp`.

    A call that needs approval becomes an interrupt, in the shape of `HumanInTheLoopMiddleware`'s.
    """

    def __init__(
        self, functions: Functions | Tools | None = None, /, **options: Unpack[CodeOptions]
    ) -> None:
        code = CodeTool(functions, options)
        super().__init__(code, (_tool(code, it) for it in code.definitions.values()))


def _tool(code: CodeTool, definition: Definition) -> BaseTool:
    name, description, schema = definition

    def call(**arguments: Any) -> Any:
        answers = _ask(code.waiting(name, arguments))
        return _content(code.call(name, arguments, answers, _thread()))

    async def call_async(**arguments: Any) -> Any:
        answers = _ask(code.waiting(name, arguments))
        return _content(await code.call_async(name, arguments, answers, _thread()))

    return StructuredTool(
        name=name,
        description=description,
        args_schema=schema,
        func=call,
        coroutine=call_async,
        handle_tool_error=True,
    )


def _thread() -> str | None:
    thread = ensure_config().get("configurable", {}).get("thread_id")
    return None if thread is None else str(thread)


def _ask(waiting: list[Waiting]) -> Answers:
    """LangGraph calls the tool again with the answer, so nothing may have had an effect by now."""
    if not waiting:
        return {}
    names = dict.fromkeys(call.tool for call in waiting)
    request = {
        "action_requests": [{"name": call.tool, "args": call.args} for call in waiting],
        "review_configs": [{"action_name": it, "allowed_decisions": _DECISIONS} for it in names],
    }
    try:
        response = interrupt(request)
    except KeyError as error:
        raise RuntimeError("an approval is an interrupt, so it needs a LangGraph graph") from error
    match response:
        case {"decisions": [*decisions]} if len(decisions) == len(waiting):
            return {call.id: _answer(it) for call, it in zip(waiting, decisions, strict=True)}
    raise ValueError(f'resume with {{"decisions": [...]}}, and {len(waiting)} in that list')


def _answer(decision: object) -> bool | str:
    match decision:
        case {"type": "approve"}:
            return True
        case {"type": "reject", "message": str(reason)}:
            return reason
        case {"type": "reject"}:
            return False
    raise ValueError(f'a decision is {{"type": "approve"}} or {{"type": "reject"}}: {decision!r}')


def _content(reply: Reply) -> str | list[dict[str, Any]]:
    if reply.is_error:
        raise ToolException(reply.text)
    if not reply.media:
        return reply.text
    return [{"type": "text", "text": reply.text}, *map(_block, reply.media)]


def _block(media: Media) -> dict[str, Any]:
    block = {"type": "image", "mime_type": media.mime_type, "base64": media.base64}
    if media.mime_type.startswith("image/"):
        return block
    # A tool's result that holds an `audio` block is turned into text, Base64 and all.
    return block | {"type": "file", "extras": {"filename": media.file_name}}
