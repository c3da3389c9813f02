import json
import signal
import urllib.request
from contextlib import ExitStack

import pytest

import pumpflow
from tests.plant import COMMAND, UNITS
from tests.system.servers import free_port, running, wait_for

QUERY = """{
  assetNodes { assetKey { path } description }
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


@pytest.mark.services
def test_the_daemon_takes_a_dropped_file_to_its_verdict_and_shares_a_unit_with_the_cli(trained):
    trained.configure('[fleets.fans]\nkind = "vibration"\nwindows = 1')
    trained.store.training_set.unlink()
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
        (broken,) = (node for node in shown["assetNodes"] if node["assetKey"]["path"] == ["fans", "settings"])
        assert "fleets.fans: unknown key 'windows'" in broken["description"]
        assert "pumps_retrain" in [run["jobName"] for run in shown["runsOrError"]["results"]]

        trained.record("P-new/2026-02-01.wav", "worn")
        wait_for(lambda: "P-new" in (trained.folder / "reports/pumps/health.html").read_text("utf-8"), ui)
        assert wait_for(lambda: trained.units()["P-new"].latest, ui) == "worn"

        with ExitStack() as lock:  # both runs queue at the unit's lock, so that they do meet
            lock.enter_context(trained.store.lock("unit", "P-1"))
            trained.record("P-1/2026-01-05.wav")
            # The daemon's goes first, as its queue would hold it back behind the other.
            wait_for(lambda: runs(partition="P-1", status="STARTED"), ui)
            with running(*COMMAND, "run", trained.folder) as cli:
                wait_for(lambda: len(runs(partition="P-1", status="STARTED")) == 2, cli)
                lock.close()
                assert cli.wait() == 1  # for the broken fleet
        wait_for(lambda: len(runs(partition="P-1", status="SUCCESS")) == 2, ui)
    diagnoses = pumpflow.read_diagnoses(trained.folder, "pumps")
    assert diagnoses.unit.value_counts().to_dict() == dict.fromkeys(UNITS, 4) | {"P-1": 5, "P-new": 1}
