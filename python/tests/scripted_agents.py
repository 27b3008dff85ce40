"""One conversation with an agent of each framework, whose model makes the calls that it is told to.

`call` and `decide` give what the model then read, or the calls that a person is asked about.
"""

import asyncio
import base64
import itertools
import json
import uuid
from typing import NamedTuple

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.models.function import FunctionModel

from strategy_runtime import langchain, openai_agents
from strategy_runtime.pydantic_ai import CodeToolset

_ids = (f"call-{number}" for number in itertools.count())


class Read(NamedTuple):
    text: str
    media: list[tuple[str, bytes]]

    @property
    def json(self):
        return json.loads(self.text.splitlines()[0])


class PydanticAi:
    make = CodeToolset

    def __init__(self, code):
        self.code, self._history = code, []

    def call(self, name, **arguments):
        return self._run([pydantic_ai.ToolCallPart(name, arguments, next(_ids))], user_prompt="Go")

    def decide(self, is_approved):
        answer = is_approved or pydantic_ai.ToolDenied("not today")
        results = pydantic_ai.DeferredToolResults(approvals={self._asked: answer})
        return self._run([], deferred_tool_results=results)

    def _run(self, calls, **start):
        def model(messages, info):
            self.listed = {
                it.name: (it.description, it.parameters_json_schema) for it in info.function_tools
            }
            self._last = messages[-1].parts[0]
            return pydantic_ai.ModelResponse([calls.pop() if calls else pydantic_ai.TextPart("ok")])

        outputs = [str, pydantic_ai.DeferredToolRequests]
        agent = pydantic_ai.Agent(FunctionModel(model), toolsets=[self.code], output_type=outputs)
        result = asyncio.run(agent.run(message_history=self._history, **start))
        self._history = pydantic_ai.ModelMessagesTypeAdapter.validate_json(
            result.all_messages_json()
        )
        if result.output != "ok":
            self._asked = result.output.approvals[0].tool_call_id
            return [
                (it["tool"], it["args"]) for it in result.output.metadata[self._asked]["waiting"]
            ]
        content = self._last.content
        text, *media = [content] if isinstance(content, str) else content
        return Read(text, [(it.media_type, it.data) for it in media])


class OpenAiAgents:
    make = openai_agents.CodeTools

    def __init__(self, code):
        self.code = code

    def call(self, name, **arguments):
        agent = self._agent([function_call(name, arguments, call_id=next(_ids))])
        return self._seen(agent, asyncio.run(agents.Runner.run(agent, "Go")))

    def decide(self, is_approved):
        agent = self._agent()

        async def go_on():
            state = await agents.RunState.from_string(agent, self._state)
            (asked,) = state.get_interruptions()
            if is_approved:
                state.approve(asked)
            else:
                state.reject(asked, rejection_message="not today")
            return await agents.Runner.run(agent, state)

        return self._seen(agent, asyncio.run(go_on()))

    def _agent(self, *steps):
        model = ScriptedModel([*steps, [assistant_message("ok")]])
        return agents.Agent(name="agent", model=model, tools=self.code)

    def _seen(self, agent, result):
        if result.interruptions:
            self._state = result.to_state().to_string()
            return [(it.tool, it.args) for it in self.code.waiting(result.interruptions[0])]
        last = agent.model.last_call
        self.listed = {it.name: (it.description, it.params_json_schema) for it in last.tools}
        output = last.input[-1]["output"]
        if isinstance(output, str):
            return Read(output, [])
        urls = [it.get("image_url") or it["file_data"] for it in output[1:]]
        parts = [url.removeprefix("data:").split(";base64,") for url in urls]
        return Read(output[0]["text"], [(kind, base64.b64decode(data)) for kind, data in parts])


class _ChatModel(BaseChatModel):
    calls: list
    listed: dict = {}  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **_):
        for tool in (convert_to_openai_tool(it)["function"] for it in tools):
            self.listed[tool["name"]] = (tool["description"], tool["parameters"])
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        reply = AIMessage("", tool_calls=[self.calls.pop()]) if self.calls else AIMessage("ok")
        return ChatResult(generations=[ChatGeneration(message=reply)])


class LangChain:
    make = langchain.CodeTools

    def __init__(self, code):
        self.code, self._saver = code, InMemorySaver()
        self._config = {"configurable": {"thread_id": str(uuid.uuid4())}}

    def call(self, name, **arguments):
        call = {"name": name, "args": arguments, "id": next(_ids)}
        return self._run([call], {"messages": [("user", "Go")]})

    def decide(self, is_approved):
        answer = {"type": "approve"} if is_approved else {"type": "reject", "message": "not today"}
        return self.answer({"decisions": [answer] * len(self._asked)})

    def answer(self, response):
        return self._run([], Command(resume=response))

    def _invoke(self, agent, start):
        return agent.invoke(start, self._config)

    def _run(self, calls, start):
        model = _ChatModel(calls=calls)
        state = self._invoke(create_agent(model, self.code, checkpointer=self._saver), start)
        self.listed = model.listed
        if "__interrupt__" in state:
            self._asked = state["__interrupt__"][0].value["action_requests"]
            return [(it["name"], it["args"]) for it in self._asked]
        text, *media = state["messages"][-2].content_blocks
        return Read(
            text["text"], [(it["mime_type"], base64.b64decode(it["base64"])) for it in media]
        )


class AsyncLangChain(LangChain):
    def _invoke(self, agent, start):
        return asyncio.run(agent.ainvoke(start, self._config))


def refunding_models(script):
    """A model of each framework that runs `script`, and resumes it when it is told to."""

    def arguments(last_read):
        if last_read is None:
            return {"script": script}
        result = json.loads(last_read)
        return {"resume": result["handle"]} if result.get("outcome") == "suspended" else None

    def for_pydantic_ai(messages, info):
        args = arguments(messages[-1].parts[0].content if messages[1:] else None)
        part = pydantic_ai.ToolCallPart("run_script", args) if args else pydantic_ai.TextPart("ok")
        return pydantic_ai.ModelResponse([part])

    def for_openai(call):
        args = arguments(call.input[-1].get("output"))
        return [
            function_call("run_script", args, call_id=next(_ids))
            if args
            else assistant_message("ok")
        ]

    class ForLangChain(_ChatModel):
        def _generate(self, messages, stop=None, run_manager=None, **_):
            if args := arguments(messages[-1].text if messages[1:] else None):
                self.calls.append({"name": "run_script", "args": args, "id": next(_ids)})
            return super()._generate(messages)

    openai = ScriptedModel([ModelStep.respond(for_openai)] * 3)
    return [FunctionModel(for_pydantic_ai), openai, ForLangChain(calls=[])]
