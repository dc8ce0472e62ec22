"""Real MLflow stores and servers, and what they hold."""

import base64
import http.client
import os
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from mlflow import MlflowClient

from tests.support import free_port, wait_until


def runs_in(store="mlflow.db"):
    client = MlflowClient(store if "://" in store else f"sqlite:///{Path(store).resolve()}")
    experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    return client, client.search_runs(experiments)


def runs_of(log, store):
    """The client, and one run's MLflow runs by island. The parent's is ""."""
    client, runs = runs_in(store)
    ours = [run for run in runs if run.data.tags.get("islands.run") == log.header["id"]]
    by_island = {run.data.tags["islands.island"]: run for run in ours}
    assert len(by_island) == len(ours)
    return client, by_island


def curve(client, run, key):
    history = client.get_metric_history(run.info.run_id, key)
    return sorted((point.step, point.value) for point in history)


def artifacts(client, run):
    return {file.path for file in client.list_artifacts(run.info.run_id)}


def assert_holds_whole_run(store, result):
    client, runs = runs_of(result.log, store)
    assert {run.info.status for run in runs.values()} == {"FINISHED"}
    parent = runs.pop("")
    assert parent.data.metrics["best_value"] == result.fun
    assert parent.data.metrics["evaluations"] == result.nfev
    assert artifacts(client, parent) == {"report.html", "result.json"}
    for run in (parent, *runs.values()):
        for key in run.data.metrics:
            steps = [step for step, _ in curve(client, run, key)]
            assert len(steps) == len(set(steps))
    assert set(runs) == set(result.log.island_names)
    history = result.history.sort_values("finished", kind="stable")
    for name, run in runs.items():
        bests = history.value.where(history.island == name).cummin().ffill().tolist()
        shown = curve(client, run, "best_value")
        assert shown[-1][0] == result.nfev if (history.island == name).any() else not shown
        assert shown == [(step, bests[step - 1]) for step, _ in shown]


class Server:
    """`mlflow server` on loopback."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.uri = f"http://127.0.0.1:{self.port}"

    def start(self):
        assert not self._answers()
        quiet = {"MLFLOW_MODEL_CATALOG_URI": "", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
        options = f"--host 127.0.0.1 --port {self.port} --workers 1"
        options += " --backend-store-uri sqlite:///server.db"
        self._process = subprocess.Popen(
            [sys.executable, "-m", "mlflow", "server", *options.split()],
            cwd=self.folder,
            env=os.environ | quiet,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        wait_until(self._answers)

    def stop(self):
        with suppress(ProcessLookupError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        wait_until(lambda: not self._answers())

    def _answers(self):
        with suppress(OSError):
            query = "/api/2.0/mlflow/experiments/get?experiment_id=0"
            with urllib.request.urlopen(self.uri + query):
                return True


@contextmanager
def proxy(server, delay=0.0, login=None):
    """Gives the host and port of a proxy that delays each request, or asks for "user:password"."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            time.sleep(delay)
            wanted = login and "Basic " + base64.b64encode(login.encode()).decode()
            if wanted and self.headers["Authorization"] != wanted:
                return self.send_error(401)
            connection = http.client.HTTPConnection("127.0.0.1", server.port)
            connection.request(self.command, self.path, body, dict(self.headers))
            with connection.getresponse() as answer:
                self.send_response(answer.status)
                self.end_headers()
                self.wfile.write(answer.read())
            return connection.close()

        do_GET = do_POST = do_PUT = do_DELETE = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        threading.Thread(target=front.serve_forever).start()
        try:
            yield f"127.0.0.1:{front.server_port}"
        finally:
            front.shutdown()
