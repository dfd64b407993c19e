"""Loopback stand-ins for a model provider and for Slack."""

import asyncio
import html
import inspect
import json
import re
import uuid
from dataclasses import dataclass
from urllib.parse import parse_qsl

from aiohttp import web

from calibration.judges.calls import Answer
from calibration.judges.providers import faults
from judgewatch.demo.loopback import completion

MODEL = "simulated-2026-01-01"


@dataclass
class Request:
    path: str
    headers: dict
    query: dict
    body: dict

    @property
    def prompt(self):
        return "\n".join([self.body.get("system", ""), *(m["content"] for m in self.body["messages"])])

    @property
    def number(self):
        return int(re.findall(r"Question (\d+)", self.prompt)[-1])

    def tag(self, name):
        return re.findall(rf"(?s)<{name}>\n(.*?)\n</{name}>", self.prompt)[-1]


class Provider:
    """A simulated judge. Unless `answer` is replaced, it errs only on the items numbered in `wrong`."""

    def __init__(self):
        self.url, self.served, self.retires = "", None, None
        self.wrong, self.requests = set(), []
        self.answer = self.honest

    def honest(self, request):
        wrong = request.number in self.wrong
        if "<output_a>" in request.prompt:
            return f"Verdict: {'AB'[('is sound' not in request.tag('output_a')) ^ wrong]}"
        return f"Checked item {request.number}.\nVerdict: {['PASS', 'FAIL'][request.number % 2 ^ wrong]}"

    async def in_process(self, endpoint, prompt):
        """In place of the server and the SDK, for answers that are text or a refusal."""
        system = [{"role": "system", "content": prompt.system}] if prompt.system else []
        body = {"model": endpoint.model, "messages": [*system, {"role": "user", "content": prompt.user}]}
        self.requests.append(request := Request("", {}, {}, body | endpoint.params))
        said = self.answer(request)
        said = await said if inspect.isawaitable(said) else said
        if not isinstance(said, str):
            assert said.status != 200, "this test needs the mark over_http"
            raise faults.refusal(endpoint, said.status, said.headers, json.loads(said.text))
        tokens = {"input_tokens": len(request.prompt) // 4, "output_tokens": len(said) // 4}
        return Answer(text=said, model=self.served or endpoint.model, finish_reason="stop", **tokens)

    async def handle(self, raw):
        if raw.method == "GET":
            return web.json_response({"shutdown_date": self.retires, "retires_at": self.retires})
        request = Request(raw.path, raw.headers, dict(raw.query), await raw.json())
        self.requests.append(request)
        said = self.answer(request)
        said = await said if inspect.isawaitable(said) else said
        if not isinstance(said, str):
            return said
        model = self.served or request.body["model"]
        if raw.path.endswith("/messages"):
            return anthropic_reply([{"type": "text", "text": said}], model)
        return completion(said, model, request.prompt)


def anthropic_reply(content, model=MODEL, stop_reason="end_turn"):
    usage = {"input_tokens": 10, "output_tokens": 3}
    body = {"id": uuid.uuid4().hex, "model": model, "content": content, "stop_reason": stop_reason}
    return web.json_response(body | {"usage": usage})


def refusal(status, headers=None, **error):
    return web.json_response({"error": {"message": "no", **error}}, status=status, headers=headers)


async def hang(_):
    await asyncio.sleep(3600)


class Slack:
    """A webhook, a heartbeat and the bot API. `fault` may answer a message in its place."""

    def __init__(self):
        self.url, self.posts, self.uploads, self.shares, self.pings = "", [], [], [], 0
        self.fault, self.upload_faults = lambda post: None, {}
        self.sent_to_bot, self.files = [], []

    def drop(self, member, path, thread=None):
        """A person's file, in their conversation with the bot."""
        self.files.append(path.read_bytes())
        file = {"id": f"F{len(self.files)}", "name": path.name}
        file["url_private_download"] = f"{self.url}/{len(self.files)}/download"
        self.sent_to_bot.append(
            {"user": member, "ts": f"{len(self.files)}.5", "files": [file], "thread_ts": thread}
        )

    def direct(self, member):
        return [
            text for text, post in zip(self.texts, self.posts, strict=True) if post["channel"] == f"D{member}"
        ]

    def _conversation(self, method, asked):
        if method == "conversations.open":
            return {"channel": {"id": f"D{asked['users']}"}}
        own = [one for one in self.sent_to_bot if f"D{one['user']}" == asked["channel"]]
        threads = [
            {"ts": ts, "user": "UBOT", "reply_count": 1} for ts in {one["thread_ts"] for one in own} if ts
        ]
        return {"messages": [one for one in own if one["thread_ts"] == asked.get("ts")] + threads}

    @property
    def texts(self):
        return [html.unescape("\n".join(b["text"]["text"] for b in post["blocks"])) for post in self.posts]

    @property
    def titles(self):
        return [text.partition("\n")[0] for text in self.texts]

    async def handle(self, raw):
        method, content = raw.path.rpartition("/")[2], await raw.read()
        if self.upload_faults.get(method):
            return self.upload_faults[method].pop()
        if method == "heartbeat":
            self.pings += 1
        elif method.startswith("conversations."):
            asked = dict(raw.query) | dict(parse_qsl(content.decode()))
            return web.json_response({"ok": True} | self._conversation(method, asked))
        elif method == "download":
            assert raw.headers["Authorization"].startswith("Bearer xoxb")
            return web.Response(body=self.files[int(raw.path.split("/")[1]) - 1])
        elif method == "upload":
            self.uploads.append(content)
        elif method == "files.getUploadURLExternal":
            return web.json_response({"ok": True, "file_id": "F1", "upload_url": f"{self.url}/upload"})
        elif method == "files.completeUploadExternal":
            self.shares.append(content.decode() + raw.query_string)
            return web.json_response({"ok": True, "files": [{"id": "F1"}]})
        else:
            post = json.loads(content)
            instead = self.fault(post)
            if (instead := await instead if inspect.isawaitable(instead) else instead) is not None:
                return instead
            self.posts.append(post)
            if method == "chat.postMessage":
                place = post["channel"] if post["channel"].startswith("D") else "C1"
                return web.json_response({"ok": True, "channel": place, "ts": f"{len(self.posts)}.0"})
        return web.Response(text="ok")
