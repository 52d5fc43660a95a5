"""The language model example, with the real client, against a small server on loopback."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from salvo_gym.arena import evaluate
from salvo_gym.play import TextAgent
from tests.play.models import erratic

pytestmark = pytest.mark.slow
EXAMPLE = Path(__file__).parents[2] / "examples/language_model.py"
GAMES = 12
CONCURRENCY = 4


class Completions(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # Connections stay open, as a real server's do.

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.keys.append(self.headers["Authorization"])
        self.server.on_call()
        reply = erratic(request["messages"][0]["content"])
        choice = {
            "finish_reason": "stop" if reply else "length",
            "message": {"role": "assistant", "content": reply or "Move: fire A1"},
        }
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        with suppress(ConnectionError):  # The client gets killed.
            super().handle()

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Completions) as server:
        server.keys = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def start_example(server, folder):
    url = f"http://127.0.0.1:{server.server_port}/v1"
    options = f"--rules 3x4 --games {GAMES} --concurrency {CONCURRENCY}".split()
    variables = os.environ | {"OPENAI_API_KEY": "for-another-server", "no_proxy": "127.0.0.1"}
    variables.pop("MODEL_API_KEY", None)
    command = [sys.executable, EXAMPLE, url, "org/tiny", *options]
    return subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE, text=True)


def test_a_killed_run_goes_on_to_the_result_of_an_unbroken_one(server, tmp_path):
    pytest.importorskip("openai")
    agent = TextAgent(erratic, retries=2, model="org/tiny, 4096 tokens")
    unbroken = evaluate(agent, "easy", rules="3x4", games=GAMES)
    calls = unbroken.replies.calls

    def kill_halfway():
        if len(server.keys) >= calls // 2:
            doomed.kill()

    server.on_call = kill_halfway
    doomed = start_example(server, tmp_path)
    assert doomed.communicate(timeout=300)[0] == ""
    server.on_call = lambda: None
    assert start_example(server, tmp_path).communicate(timeout=300)[0] == f"{unbroken}\n"
    assert calls < len(server.keys) <= calls + CONCURRENCY
    assert set(server.keys) == {"Bearer none"}
