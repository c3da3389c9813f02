import json
import signal
import urllib.request
from contextlib import ExitStack

from tests.plant import COMMAND, UNITS, assert_same_results
from tests.system.servers import free_port, running, wait_for

QUERY = """{
  assetNodes { assetKey { path } }
  runsOrError { ... on Runs { results { jobName status tags { key value } } } }
}"""


def ask(port):
    request = urllib.request.Request(
        f"http://127.0.0.1:{port}/graphql",
        json.dumps({"query": QUERY}).encode(),
        {"Content-Type": "application/json"},
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)["data"]


def test_the_daemon_takes_a_dropped_file_to_its_verdict_and_shares_a_unit_with_the_cli(trained, undisturbed):
    held_back = [
        path.rename(trained.folder / path.name) for path in sorted(trained.path("P-1").iterdir())[2:]
    ]
    trained.invoke("run")
    port = free_port()

    def runs(partition, status):
        tag = {"key": "dagster/partition", "value": partition}
        return [
            run
            for run in ask(port)["runsOrError"]["results"]
            if tag in run["tags"] and run["status"] == status
        ]

    with running(*COMMAND, "ui", trained.folder, "--port", port, port=port, stop=signal.SIGINT) as ui:
        shown = ask(port)
        assert ["pumps", "imfs"] in [node["assetKey"]["path"] for node in shown["assetNodes"]]
        assert "pumps_retrain" in [run["jobName"] for run in shown["runsOrError"]["results"]]

        dropped = trained.record("P-new/2026-02-01.wav", "worn")
        wait_for(lambda: "P-new" in (trained.folder / "reports/pumps/health.html").read_text("utf-8"), ui)
        wait_for(lambda: trained.units()["P-new"].standing, ui)
        assert trained.units()["P-new"].standing.verdict == "worn"

        dropped.unlink()
        with ExitStack() as lock:  # both runs queue at the unit's lock, so that they do meet
            lock.enter_context(trained.store.lock("unit", "P-1"))
            for path in held_back:
                path.rename(trained.path(f"P-1/{path.name}"))
            # The daemon's goes first, as its queue would hold it back behind the other.
            wait_for(lambda: runs(partition="P-1", status="STARTED"), ui)
            with running(*COMMAND, "run", trained.folder) as cli:
                wait_for(lambda: len(runs(partition="P-1", status="STARTED")) == 2, cli)
                lock.close()
                assert cli.wait() == 0
        wait_for(lambda: len(runs(partition="P-1", status="SUCCESS")) >= 3, ui)
    assert set(trained.diagnoses().unit) == set(UNITS)
    assert_same_results(trained, undisturbed)
