"""Runs the manual's recipes for other libraries' judges, each in an environment of its own.

The model is simulated, on a loopback server. It needs `uv`, and a package index to install from.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml
from aiohttp import web

from judgewatch.demo.loopback import loopback

REPOSITORY = Path(__file__).parents[1]
PACKAGES = {
    "DeepEval": ["deepeval"],
    "Ragas": ["ragas", "langchain-community<0.4.2"],
    "autoevals": ["autoevals"],
}
GOOD, BAD = "a sound answer", "a shaky answer"


def _reply(is_good):
    """One object with all that any of the three asks for."""
    said = GOOD if is_good else BAD
    return {"score": 10 * is_good, "reason": said, "reasons": said, "choice": "C" if is_good else "D"}


async def _model(request):
    body = await request.json()
    asked = json.dumps(body)
    is_good = BAD not in asked
    reply, said = _reply(is_good), GOOD if is_good else BAD
    statement = {"statement": said, "reason": said, "verdict": int(is_good)}
    text = json.dumps(reply | {"statements": [statement if "NLIStatement" in asked else said]})
    tool = next((one.get("function", one)["name"] for one in body.get("tools", ())), None)
    common = {"id": "simulated", "model": body["model"], "created": 0}
    if request.path.endswith("/responses"):
        call = {"type": "function_call", "call_id": "1", "name": tool, "arguments": text}
        return web.json_response(common | {"object": "response", "status": "completed", "output": [call]})
    calls = [{"id": "1", "type": "function", "function": {"name": tool, "arguments": text}}]
    message = {"role": "assistant", "content": text} | ({"tool_calls": calls} if tool else {})
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    return web.json_response(
        common | {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}], "usage": usage}
    )


def _canary(library, folder, url):
    manual = (REPOSITORY / "docs/recipes.md").read_text(encoding="utf-8")
    keys = yaml.safe_load(re.search(r"(?s)```yaml\n(.*?)```", manual)[1])
    (folder / "grading.py").write_text(re.search(rf"(?s)## {library}\n.*?```python\n(.*?)```", manual)[1])
    items = [
        {"id": n, "input": f"Question {n}", "context": "Facts.", "reference": "Facts."}
        | {"output": [GOOD, BAD][n % 2], "label": ["PASS", "FAIL"][n % 2]}
        for n in range(20)
    ]
    (folder / "golden.json").write_text(json.dumps(items))
    judge = keys | {"golden_set": "golden.json", "baseline_runs": 1}
    (folder / "judgewatch.yaml").write_text(yaml.safe_dump({"judges": {"recipe": judge}}))
    uv, python = shutil.which("uv") or REPOSITORY / ".tools/bin/uv", folder / "venv/bin/python"
    subprocess.run([uv, "venv", "-q", "--python", sys.executable, folder / "venv"], check=True)
    subprocess.run(
        [uv, "pip", "install", "-q", "-p", python, REPOSITORY, *PACKAGES[library]], check=True, cwd=folder
    )
    environment = os.environ | {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": "made-up"}
    command = [python, "-m", "judgewatch", "canary", "--json"]
    return json.loads(subprocess.run(command, cwd=folder, env=environment, stdout=subprocess.PIPE).stdout)


def main():
    failed = False
    for library in sys.argv[1:] or PACKAGES:
        with tempfile.TemporaryDirectory() as scratch, loopback(_model) as url:
            ran = _canary(library, Path(scratch), url)
        found = [(one["kappa"], one["n"], one["reason"]) for one in ran["results"]]
        print(library, found, *ran["errors"], flush=True)
        failed |= found != [(1, 20, None)]
    return failed


if __name__ == "__main__":
    sys.exit(main())
