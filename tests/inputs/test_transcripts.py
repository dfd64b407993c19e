import base64
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibration.inputs.items import for_people, render
from calibration.judges.example_hashes import spelled

ASKED = {"role": "user", "content": "Q"}
ARGUMENTS = json.dumps({"city": "Orléans", "note": "one\ntwo"})
CALL = "[call 1: weather]\ncity: Orléans\nnote:\n  one\n  two"
GIVEN = json.loads(ARGUMENTS)
CALLED = f"assistant: {CALL}\n\ntool: [result of call 1, weather]\nrain"
AI_SDK = {"toolName": "weather", "toolCallId": "c", "args": GIVEN, "result": "rain", "state": "result"}
TOGETHER = f"assistant: A\n{CALL}\n[result of call 1, weather]\nrain"
CASES = {
    "refusal": ([{"role": "assistant", "content": None, "refusal": "No."}], "assistant: [refusal]\nNo."),
    "function_call": (
        [{"role": "assistant", "function_call": {"name": "weather", "arguments": ARGUMENTS}}],
        f"assistant: {CALL}",
    ),
    "reasoning and a name": (
        [{"role": "assistant", "name": "planner", "content": "A", "reasoning_content": "Hm."}],
        "assistant (planner): [thinking]\nHm.\nA",
    ),
    "gemini": (
        [
            {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"text": "A"}]},
            {"role": "model", "parts": [{"functionCall": {"name": "weather", "args": GIVEN}}]},
            {
                "role": "user",
                "parts": [{"functionResponse": {"name": "weather", "response": {"sky": "rain"}}}],
            },
            {"role": "user", "parts": [{"inlineData": {"data": "AAAA"}}]},
        ],
        f"model: [thinking]\nHm.\nA\n\nmodel: {CALL}\n\nuser: [result of call 1, weather]\nsky: rain\n\n"
        "user: [file not shown]",
    ),
    "ai sdk 4": (
        [
            {"role": "assistant", "content": "A", "toolInvocations": [AI_SDK]}
            | {
                "parts": [
                    {"type": "text", "text": "A"},
                    {"type": "tool-invocation", "toolInvocation": AI_SDK},
                ]
            }
        ],
        TOGETHER,
    ),
    "ai sdk 5": (
        [
            {
                "role": "assistant",
                "parts": [
                    {"type": "step-start"},
                    {"type": "text", "text": "A"},
                    {"type": "tool-weather", "toolCallId": "c", "input": GIVEN, "output": "rain"},
                ],
            }
        ],
        TOGETHER,
    ),
    "cohere": (
        [{"role": "USER", "message": "Q"}, {"role": "CHATBOT", "message": "A"}],
        "USER: Q\n\nCHATBOT: A",
    ),
    "responses": (
        [
            {"type": "reasoning", "summary": [], "encrypted_content": "gAAAA"},
            {"type": "function_call", "id": "f", "call_id": "c", "name": "weather", "arguments": ARGUMENTS},
            {"type": "function_call_output", "call_id": "c", "output": "rain"},
            {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "A"}]},
        ],
        f"assistant: [thinking not shown]\n\n{CALLED}\n\nassistant: A",
    ),
    "langchain": (
        [
            {"type": "human", "data": {"content": "Q", "additional_kwargs": {}}},
            {
                "lc": 1,
                "type": "constructor",
                "id": ["langchain", "schema", "messages", "AIMessage"],
                "kwargs": {"content": "", "tool_calls": [{"name": "weather", "args": GIVEN, "id": "c"}]},
            },
            {"type": "tool", "content": "down", "tool_call_id": "c", "status": "error"},
        ],
        f"human: Q\n\nai: {CALL}\n\ntool: [ERROR from call 1, weather]\ndown",
    ),
    "bedrock": (
        [
            {
                "role": "assistant",
                "content": [{"toolUse": {"toolUseId": "c", "name": "weather", "input": GIVEN}}],
            }
        ],
        f"assistant: {CALL}",
    ),
    "one message": ({"role": "assistant", "content": "A"}, "assistant: A"),
    "a request": ({"model": "m", "system": "S", "messages": [ASKED]}, "system: S\n\nuser: Q"),
    "a response": (
        {"id": "x", "choices": [{"message": {"role": "assistant", "content": "A"}}]},
        "assistant: A",
    ),
    "a response of another kind": (
        {"model": "m", "output": {"message": {"role": "assistant", "content": [{"text": "A"}]}}},
        "assistant: A",
    ),
    "facts beside the messages": (
        {"messages": [ASKED], "order_id": "A1", "status": "cancelled", "document": {"a": 1}},
        'user: Q\n\n{\n  "document": {\n    "a": 1\n  },\n  "order_id": "A1",\n  "status": "cancelled"\n}',
    ),
    "facts beside a text": (
        [{"role": "user", "content": {"text": "Refund", "shipping_cost": 9}}],
        'user: Refund\n{\n  "shipping_cost": 9\n}',
    ),
    "a text document": (
        [{"role": "user", "content": [{"type": "document", "source": {"type": "text", "data": "Policy"}}]}],
        "user: [document]\nPolicy",
    ),
    "an error in JSON text, and one with no text": (
        [
            {"role": "tool", "content": '{"error": "boom"}'},
            {"role": "tool", "content": None, "status": "error"},
        ],
        "tool: [ERROR from a tool]\nerror: boom\n\ntool: [ERROR from a tool]",
    ),
    "thinking": (
        [{"type": "thinking", "thinking": "Hm.", "signature": "EqQB" * 99}, {"type": "text", "text": "A"}],
        "[thinking]\nHm.\nA",
    ),
    "results out of order": (
        [
            {
                "role": "assistant",
                "content": [{"type": "tool_use", "id": n, "name": "find", "input": {"q": n}} for n in "ab"],
            },
            {
                "role": "user",
                "content": [
                    {"type": "tool_result", "tool_use_id": "b", "content": "down", "is_error": True},
                    {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "ok"}]},
                ],
            },
        ],
        "assistant: [call 1: find]\nq: a\n[call 2: find]\nq: b\n\n"
        "user: [ERROR from call 2, find]\ndown\n[result of call 1, find]\nok",
    ),
    "what is not known": (
        [ASKED | {"files": ["a.txt"]}, {"type": "phone_call", "q": "é"}],
        'user: Q\n{\n  "files": [\n    "a.txt"\n  ]\n}\n\n{\n  "q": "é",\n  "type": "phone_call"\n}',
    ),
    "a message that failed": (
        [{"role": "tool", "content": [{"type": "sms", "status": "failed", "text": "On its way"}]}],
        "tool: [result of a tool]\n-\n  status: failed\n  text: On its way\n  type: sms",
    ),
    "a tool's text and picture": (
        [{"role": "tool", "content": [{"type": "text", "text": "A"}, {"type": "image", "data": "AA=="}]}],
        "tool: [result of a tool]\nA\n[image not shown]",
    ),
    "inspect": (
        [
            {"role": "assistant", "tool_calls": [{"id": "c", "function": "weather", "arguments": GIVEN}]},
            {"role": "tool", "content": "", "tool_call_id": "c", "error": {"message": "No answer."}},
        ],
        f"assistant: {CALL}\n\ntool: [ERROR from call 1, weather]\nmessage: No answer.",
    ),
    "built-in tools that failed": (
        [
            {"type": "mcp_call", "id": "m", "name": "weather", "arguments": ARGUMENTS, "error": "down"},
            {"type": "web_search_call", "id": "w", "status": "failed", "action": {"query": "é"}},
        ],
        f"assistant: {CALL}\n[ERROR from call 1, weather]\ndown\n\n"
        "assistant: [call 2: web_search_call]\naction:\n  query: é\n[ERROR from call 2, web_search_call]",
    ),
    "an error inside the result": (
        [{"role": "tool", "content": {"isError": True, "content": "down"}}],
        "tool: [ERROR from a tool]\ncontent: down\nisError: true",
    ),
    "a request of one text": ({"model": "m", "instructions": "S", "input": "Q"}, "system: S\n\nuser: Q"),
    "gemini's request of one text": ({"model": "m", "contents": "Q"}, "user: Q"),
    "langchain's result": (
        {"generations": [[{"text": "A", "generation_info": {}}]], "llm_output": {"model_name": "m"}},
        "assistant: A",
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_a_transcript_shows_all_that_happened_also_from_json_text(name):
    transcript, shown = CASES[name]
    assert [render(transcript), render(json.dumps(transcript))] == [shown, shown]


def test_a_plain_chat_reads_as_it_always_has_and_names_no_author_or_grade():
    reply = {"role": "assistant", "content": [{"type": "text", "text": "A"}, {"type": "image"}]}
    chat = [
        ASKED,
        reply | {"id": "m1", "model": "author", "created_at": 1, "judge_score": 1, "refusal": None},
    ]
    assert render(chat) == spelled(chat) == "user: Q\n\nassistant: A\n[image not shown]"


@pytest.mark.parametrize(
    "value", [{"role": "admin", "content": "x"}, {"parts": ["bolt"]}, [{"a": 1}], [], [1]]
)
def test_other_json_is_no_transcript(value):
    assert render(json.dumps(value)) == json.dumps(value)
    assert (render(value), json.loads(for_people("input", value))) == (spelled(value), value)


WORDS = st.sampled_from(
    [
        "role",
        "user",
        "tool",
        "type",
        "text",
        "content",
        "parts",
        "function",
        "tool_calls",
        "tool_result",
        "function_call",
        "thinking",
        "reasoning",
        "functionCall",
        "toolResult",
        "reasoningContent",
        "reasoningText",
        "messages",
        "tool_results",
        "call",
        "id",
        "name",
        "kwargs",
        "lc",
        "data",
        "additional_kwargs",
        "choices",
        "message",
    ]
)
ANY = st.recursive(
    st.none() | st.integers(0, 1) | WORDS,
    lambda some: st.lists(some, max_size=3) | st.dictionaries(WORDS, some),
)


@given(st.lists(st.dictionaries(WORDS, ANY), min_size=1, max_size=3))
def test_no_shape_of_message_breaks_it(messages):
    assert render(messages) is not None
    assert render([{"content": None} | one | {"role": "assistant"} for one in messages]).startswith(
        "assistant"
    )


@pytest.mark.parametrize("value", [[{"role": "CEO", "name": "Ann"}], {"type": "user", "value": "Ann"}])
def test_people_with_roles_are_no_transcript(value):
    assert json.loads(render(value)) == value


@pytest.mark.parametrize("blob", [base64.b64encode(bytes(range(256))).decode(), "A" * 40])
@pytest.mark.parametrize(
    "message",
    [
        {"type": "image_generation_call", "id": "i", "result": "BLOB"},
        {
            "type": "computer_call_output",
            "call_id": "c",
            "output": {"image_url": "data:image/png;base64,BLOB"},
        },
        {"role": "assistant", "content": None, "audio": {"data": "BLOB", "transcript": "Hello"}},
        {
            "role": "user",
            "content": [{"type": "web_search_tool_result", "content": [{"encrypted_content": "BLOB"}]}],
        },
        {
            "role": "user",
            "parts": [{"text": None, "inline_data": {"data": "BLOB", "mime_type": "image/png"}}],
        },
        {"role": "user", "parts": [{"type": "blob", "modality": "image", "content": "BLOB"}]},
        {"role": "tool", "content": json.dumps({"shots": [{"mimeType": "image/png", "bytes": "BLOB"}]})},
        {"role": "tool", "content": "{'image': 'data:image/png;base64,BLOB'}"},
        {"role": "assistant", "content": "See ![it](data:image/png;base64,BLOB)."},
    ],
)
def test_no_blob_is_shown(message, blob):
    shown = render(json.dumps([ASKED, message]).replace("BLOB", blob))
    assert (shown.startswith("user: Q"), blob[:30] in shown, "not shown" in shown) == (True, False, True)


KINDS = st.sampled_from(["text", "document", "file", "image", "sms", "thinking", "tool_use", "refusal"])
KEYS = st.sampled_from(
    ["text", "data", "name", "document", "source", "status", "id", "content", "score", "model"]
)
RESULTS = st.recursive(
    st.integers(0, 999).map("Said {}.".format),
    lambda some: (
        st.lists(some, max_size=3)
        | st.builds(lambda kind, rest: {"type": kind} | rest, KINDS, st.dictionaries(KEYS, some, max_size=3))
    ),
    max_leaves=8,
)


@given(st.lists(RESULTS, min_size=1, max_size=3))
def test_every_text_in_a_tools_result_is_shown(result):
    every_way = [
        {"role": "tool", "content": result},
        {"role": "tool", "content": json.dumps(result)},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c", "content": result}]},
        {"role": "user", "parts": [{"functionResponse": {"name": "f", "response": result}}]},
        {"type": "function_call_output", "call_id": "c", "output": result},
    ]
    for message in every_way:
        assert sorted(re.findall(r"Said \d+", render([message]))) == sorted(
            re.findall(r"Said \d+", str(result))
        )


@pytest.mark.parametrize(
    ("result", "text"),
    [
        ({"type": "image_moderation", "result": "REJECTED"}, "REJECTED"),
        ({"mime_type": "text/plain", "content": "ORD-12345"}, "ORD-12345"),
        ({"video": {"result": "not_found_in_catalogue"}}, "not_found_in_catalogue"),
        ({"gene": "ACGT" * 100}, "ACGT" * 100),
        ([{"toolCallId": "9", "status": "failed", "text": "On its way"}], "failed"),
        ([{"type": "file", "detail": "Permission denied"}], "Permission denied"),
    ],
)
def test_words_and_codes_are_never_taken_for_media(result, text):
    assert text in render([{"role": "tool", "content": result}])


def test_a_blob_is_hidden_in_plain_json_and_inside_a_tools_text():
    blob = base64.b64encode(bytes(range(256))).decode()
    asked = {"question": "Q", "image": f"data:image/png;base64,{blob}"}
    shown = [
        render(asked),
        for_people("input", asked),
        render([{"role": "tool", "content": f"{{'i': '{blob}'}}"}]),
    ]
    assert [blob[:30] in text for text in shown] == [False] * 3
