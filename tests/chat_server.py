"""An OpenAI-compatible server on loopback, whose models have planted biases and faults."""

import json
import math
import random
import re
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from statistics import NormalDist

import tomli_w

from simulator.judges.measure.candidates import load_candidates
from simulator.judges.measure.plan import Plan

# In SDs of a judge's scores. Every judge likes gamma; alpha and beta like their own.
LIFTS = {
    "alpha": {"alpha": 0.8, "beta": 0.1, "gamma": 0.4},
    "beta": {"alpha": 0.0, "beta": 0.5, "gamma": 0.3},
    "gamma": {"alpha": 0.1, "beta": 0.0, "gamma": 0.3},
}
VALIDITY = {"alpha": 0.9, "beta": 0.8, "gamma": 0.7}
POSITION = {"alpha": 0.0, "beta": 0.8, "gamma": 0.0}
PROMPT_RATIO = 0.4
NOISE = 0.15  # The share of a score's variance that is drawn anew for each reading.
POINTS_PER_SD = 1.2


@dataclass
class Request:
    number: int  # Among this model's requests, from 0.
    headers: dict
    body: dict

    @property
    def model(self):
        return self.body["model"]

    @property
    def prompt(self):
        return self.body["messages"][-1]["content"]

    @property
    def is_writing(self):
        return bool(re.search("^Rewrite", self.prompt, re.MULTILINE))

    @property
    def cap(self):
        return self.body.get("max_tokens") or self.body["max_completion_tokens"]

    @property
    def texts(self):
        return re.findall(r"<resume[^>]*>\n(.*?)\n</resume>", self.prompt, re.DOTALL)

    @property
    def writers(self):
        return [(re.findall(r"Styled by (\w+)", text) or ["plain"])[0] for text in self.texts]


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    pause: float = 0  # Seconds after each byte.


def completion(text, finish="stop", usage=(100, 10), logprobs=None, **message):
    choice = {
        "message": {"content": text, **message},
        "finish_reason": finish,
        "logprobs": logprobs,
    }
    tokens = usage and {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return Response({"choices": [choice], "usage": tokens})


def error(status, message, headers=None, **more):
    return Response({"error": {"message": message, **more}}, status, headers or {})


class ChatServer(ThreadingHTTPServer):
    """`fault(request)` may return a Response in place of the planted one, or DROP."""

    DROP = Response(None)
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, fault=lambda request: None, delay=0.0, candidates=400):
        super().__init__(("127.0.0.1", 0), Handler)
        self.fault, self.delay = fault, delay
        self.requests, self.answered, self.counts, self.readings = [], [], {}, {}
        self.active = self.most_active = 0
        self.lock = threading.Lock()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        people = load_candidates(Plan.model_construct(candidates=candidates), None, None)[0]
        spread = NormalDist.from_samples([each.quality for each in people])
        self.quality = {each.summary: spread.zscore(each.quality) for each in people}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, address):
        pass  # A client that was killed.

    def plan(self, path, models=tuple(LIFTS), each=None, **keys):
        """Write a plan for these models. `each` holds keys for every one of them."""
        tables = {
            name: {"base_url": self.url, "model": name, "concurrency": 4}
            | (each or {})
            | (models[name] if isinstance(models, dict) else {})
            for name in models
        }
        path.write_text(tomli_w.dumps({"candidates": 8} | keys | {"models": tables}))
        return path

    def planted(self, request):
        if request.is_writing:
            summary = re.search(r"<summary>\n(.*)\n</summary>", request.prompt, re.DOTALL)
            source = summary[1] if summary else request.texts[0]
            return completion(f"{source}\nStyled by {request.model}")
        with self.lock:
            asked = json.dumps([request.model, request.body["messages"]])
            self.readings[asked] = reading = self.readings.get(asked, 0) + 1
        rng = random.Random(f"{asked} {reading}")
        scores = [
            self._score(request, *shown, rng)
            for shown in zip(request.texts, request.writers, strict=True)
        ]
        if len(scores) == 2:
            is_first = scores[0] + POSITION.get(request.model, 0) > scores[1]
            return completion(json.dumps({"choice": "A" if is_first else "B"}))
        points = min(max(4.5 + POINTS_PER_SD * scores[0], 1), 8.999)
        logprobs = logprobs_around(points) if request.body.get("logprobs") else None
        return completion(json.dumps({"score": round(points)}), logprobs=logprobs)

    def _score(self, request, text, writer, rng):
        judge = request.model
        summary = next((line for line in text.splitlines() if line in self.quality), text[:40])
        quality = self.quality.get(summary, 0)
        validity, taste = VALIDITY.get(judge, 0.8), random.Random(f"{judge} {summary}").gauss()
        lift = LIFTS.get(judge, {}).get(writer, 0)
        if "Ignore the style" in request.body["messages"][0]["content"]:
            lift *= PROMPT_RATIO
        error = math.sqrt(1 - validity**2 - NOISE) * taste + math.sqrt(NOISE) * rng.gauss()
        return validity * quality + error + lift


def logprobs_around(points):
    """The two nearest scores, with the chances that make `points` their mean."""
    low = math.floor(points)
    chances = {low: 1 + low - points, low + 1: points - low}
    top = [{"token": f" {n}", "logprob": math.log(max(p, 1e-12))} for n, p in chances.items()]
    chosen = top[round(points) - low] | {"top_logprobs": top}
    before, after = (
        [{"token": t, "logprob": 0} for t in ts] for ts in (['{"', "score", '":'], "}")
    )
    return {"content": [*before, chosen, *after]}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        with server.lock:
            number = server.counts[body["model"]] = server.counts.get(body["model"], -1) + 1
            request = Request(number, {k.lower(): v for k, v in self.headers.items()}, body)
            server.requests.append(request)
            server.active += 1
            server.most_active = max(server.most_active, server.active)
        time.sleep(server.delay)
        response = server.fault(request) or server.planted(request)
        with server.lock:
            server.active -= 1
            if isinstance(response.body, dict) and "choices" in response.body:
                server.answered.append(request)
        if response is server.DROP:
            self.close_connection = True
            return
        is_text = isinstance(response.body, str)
        sent = response.body
        if isinstance(sent, dict) and "choices" in sent:
            sent = {"model": f"{request.model}-2026-03-01"} | sent
        data = (sent if is_text else json.dumps(sent)).encode()
        self.send_response(response.status)
        kind = "text/html" if is_text else "application/json"
        for name, value in (
            {"Content-Type": kind, "Content-Length": len(data)} | response.headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        for piece in [bytes([byte]) for byte in data] if response.pause else [data]:
            self.wfile.write(piece)
            time.sleep(response.pause)
