import json
import signal
import urllib.request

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

    def sensor_runs(job):
        runs = ask(port)["runsOrError"]["results"]
        return [r["status"] for r in runs if r["jobName"] == job and "dagster/sensor_name" in str(r["tags"])]

    with running(*COMMAND, "ui", trained.folder, "--port", port, port=port, stop=signal.SIGINT) as ui:
        shown = ask(port)
        assert ["pumps", "imfs"] in [node["assetKey"]["path"] for node in shown["assetNodes"]]
        assert "pumps_retrain" in [run["jobName"] for run in shown["runsOrError"]["results"]]

        dropped = trained.record("P-new/2026-02-01.wav", "worn")
        wait_for(lambda: "P-new" in (trained.folder / "reports/pumps/health.html").read_text("utf-8"), ui)
        wait_for(lambda: trained.units()["P-new"].standing, ui)
        assert trained.units()["P-new"].standing.verdict == "worn"

        dropped.unlink()
        with trained.store.lock("unit", "P-1"):  # both runs queue here, so that they do meet
            for path in held_back:
                path.rename(trained.path(f"P-1/{path.name}"))
            cli = running(*COMMAND, "run", trained.folder)
            process = cli.__enter__()
            wait_for(lambda: sensor_runs("pumps_ingest").count("STARTED"), ui)
        assert process.wait() == 0
        cli.__exit__(None, None, None)
        wait_for(lambda: set(sensor_runs("pumps_ingest")) == {"SUCCESS"}, ui)
    assert set(trained.diagnoses().unit) == set(UNITS)
    assert_same_results(trained, undisturbed)
