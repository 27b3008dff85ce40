"""The code tool as function tools of the OpenAI Agents SDK."""

from typing import Any, Unpack

from agents import (
    FunctionTool,
    RunContextWrapper,
    Tool,
    ToolApprovalItem,
    ToolOutputFileContent,
    ToolOutputImage,
    ToolOutputText,
)
from agents.tool_context import ToolContext

from ._code_messages import Media
from ._code_tool import CodeOptions, CodeTool, Definition, _ToolList
from ._records import Waiting
from ._tools import Functions, Tools


class CodeTools(_ToolList[Tool]):
    """A list of tools that let an agent script these functions, and the servers in `mcp`.

    A call that needs approval becomes an interruption, which `waiting` explains.
    """

    def __init__(
        self, functions: Functions | Tools | None = None, /, **options: Unpack[CodeOptions]
    ) -> None:
        code = CodeTool(functions, options)
        super().__init__(code, (_tool(code, it) for it in code.definitions.values()))

    def waiting(self, interruption: ToolApprovalItem) -> list[Waiting]:
        """The calls that approving this interruption allows. Another tool's has none."""
        if interruption.name != "run_script":
            return []
        return self._code.waiting("run_script", interruption.arguments or "")


def _tool(code: CodeTool, definition: Definition) -> FunctionTool:
    name, description, schema = definition

    async def needs_approval(_: RunContextWrapper[Any], arguments: dict[str, Any], __: str) -> bool:
        return bool(code.waiting(name, arguments))

    async def invoke(context: ToolContext[Any], arguments: str) -> Any:
        is_approved = context.is_tool_approved(context.tool_name, context.tool_call_id)
        answers = {call.id: True for call in code.waiting(name, arguments) if is_approved}
        # The SDK does not tell a tool which conversation it is in.
        reply = await code.call_async(name, arguments, answers, None)
        if not reply.media:
            return reply.text
        return [ToolOutputText(text=reply.text), *map(_output, reply.media)]

    return FunctionTool(
        name,
        description,
        schema,
        invoke,
        strict_json_schema=False,
        needs_approval=needs_approval if name == "run_script" else False,
    )


def _output(media: Media) -> ToolOutputImage | ToolOutputFileContent:
    url = f"data:{media.mime_type};base64,{media.base64}"
    if media.mime_type.startswith("image/"):
        return ToolOutputImage(image_url=url)
    return ToolOutputFileContent(file_data=url, filename=media.file_name)
