"""Rows a second through a mock server that takes 100 ms over every request."""

import json
import multiprocessing
import time
from argparse import Namespace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing.connection import Connection

from benchmarks import data
from benchmarks.report import Report
from zicl import ZICLClassifier

LATENCY = 0.1
LABELS = ["negative", "positive"]
# Rows for each concurrency, which take a few seconds; None is the default.
ROWS = {1: 40, 16: 512, None: 2048, 256: 4096}
LISTING = {f" {word}": -3.0 - rank for rank, word in enumerate([*LABELS, *"abcdefghijklmnopqr"])}
REPLY = json.dumps({"choices": [{"logprobs": {"top_logprobs": [LISTING]}}]}).encode()


class SlowCompletions(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        time.sleep(LATENCY)
        self.send_response(200 if self.path == "/v1/completions" else 404)
        self.send_header("Content-Length", str(len(REPLY)))
        self.end_headers()
        self.wfile.write(REPLY)

    def log_message(self, *_: object) -> None:
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


def serve(pipe: Connection) -> None:
    server = Server(("127.0.0.1", 0), SlowCompletions)
    pipe.send(server.server_port)
    server.serve_forever()


def run(options: Namespace) -> None:
    report, (ours, theirs) = Report("remote"), multiprocessing.Pipe()
    # A process of its own, so that the server does not share the client's interpreter lock.
    multiprocessing.Process(target=serve, args=(theirs,), daemon=True).start()
    served = {"method": "no-demos", "model": "mock", "server": f"http://127.0.0.1:{ours.recv()}"}
    texts, rates = data.large_file(options.data, "sst2", max(ROWS.values())), {}
    for concurrency, rows in ROWS.items():
        model = ZICLClassifier(LABELS, concurrency=concurrency, **served).fit()
        start = time.perf_counter()
        model.predict(texts[:rows])
        rates[concurrency] = rate = rows / (time.perf_counter() - start)
        name = f"concurrency {concurrency or 'default'}"
        report.add(name, rows=rows, rows_per_second=rate, x_serial=rate / rates[1])
