"""The tools' own files, whose content is all simulated, and stand-ins for their APIs that serve them."""

import json
import tarfile
from pathlib import Path

import pytest
from aiohttp import web

from judgewatch.demo.loopback import loopback

PAGES = {
    "/api/public/v3/scores": "langfuse/api_scores",
    "/api/public/v2/observations": "langfuse/api_observations",
    "/api/3.0/mlflow/traces/search": "mlflow/rest_search",
    "/v1/projects/support/spans": "phoenix/rest_spans",
    "/v1/projects/support/span_annotations": "phoenix/rest_annotations",
}


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    for path in Path(__file__).parent.glob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder, filter="data")
    return folder


class Api:
    """`fault` may answer a request in its place."""

    def __init__(self, samples):
        self.samples, self.url, self.requests, self.fault = samples, "", [], lambda path, asked: None

    def pages(self, name):
        return [json.loads(path.read_text()) for path in sorted(self.samples.glob(f"{name}_page*.json"))]

    async def handle(self, raw):
        asked = await raw.json() if raw.can_read_body else {key: raw.query.getall(key) for key in raw.query}
        self.requests.append((raw.path, asked, raw.headers.get("Authorization")))
        if (instead := self.fault(raw.path, asked)) is not None:
            return instead
        if raw.path.endswith("get-by-name") and asked["experiment_name"] == ["support"]:
            return web.json_response({"experiment": {"experiment_id": "1"}})
        if raw.path.endswith("batchGet"):
            traces = map(json.loads, (self.samples / "mlflow/traces.jsonl").read_text().splitlines())
            return web.json_response(
                {"traces": [one for one in traces if one["info"]["trace_id"] in asked["trace_ids"]]}
            )
        return (
            web.json_response(self.page(raw.path, asked)) if raw.path in PAGES else web.Response(status=404)
        )

    def page(self, path, asked):
        pages = self.pages(PAGES[path])
        cursors = [
            None,
            *(
                page.get("next_page_token") or page.get("next_cursor") or page.get("meta", {}).get("cursor")
                for page in pages
            ),
        ]
        page = pages[cursors.index(asked.get("page_token") or asked.get("cursor", [None])[0])]
        if "filter" in asked and "data" in page:
            (chosen,) = json.loads(asked["filter"][0])
            page["data"] = [row for row in page["data"] if row["traceId"] in chosen["value"]]
        elif "observations" in path:
            page["data"] = [
                {key: row[key] for key in row.keys() - {"input", "output"}} for row in page["data"]
            ]
        return page


@pytest.fixture
def api(samples, monkeypatch):
    monkeypatch.setattr("calibration.sources.api.FIRST_BACKOFF", 0.001)
    api = Api(samples)
    with loopback(api.handle) as api.url:
        yield api
