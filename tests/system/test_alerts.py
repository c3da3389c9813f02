"""Alerts and their messages survive a real kill, and work on a real S3 server on loopback."""

import subprocess

import pandas as pd
import pytest

from pumpflow.pipeline import alerts
from pumpflow.pipeline.notifications import notify
from tests.plant import COMMAND, snapshots
from tests.receivers import webhook


def overheat(plant, hook, top=""):
    plant.configure(top=f'notify = "{hook.url}"\n{top}', kind="snapshot")
    for seed, unit in enumerate(("E-1", "E-2")):
        plant.log(f"{unit}/a.csv", pd.concat([snapshots("normal", seed), snapshots("worn", seed, 8)]), 50)
    plant.update()


def test_a_kill_between_two_messages_loses_none_and_repeats_none(engines):
    with webhook() as hook:
        overheat(engines, hook)

        def kill_at_the_second():
            hook.status = 503 if len(hook.paths) == 2 else 200
            if hook.status == 503:
                process.kill()

        hook.before_answer = kill_at_the_second
        process = subprocess.Popen([*COMMAND, "notify", engines.folder])
        assert process.wait() < 0
        engines.invoke("run")
        assert sorted(title[:3] for title in hook.titles) == ["E-1", "E-2"]


@pytest.mark.services
def test_alerts_on_s3(engines, s3):
    with webhook() as hook:
        overheat(engines, hook, f'store = "{s3.url}/store"')
        assert notify(engines.store) == notify(engines.store) == []
        assert len(hook.messages) == 2
    first, second = alerts.alerts(engines.store)
    alerts.close(engines.store, first.id, "normal")
    assert engines.levels()[first.unit] == "ok"
    assert alerts.alerts(engines.store) == [second]
    assert engines.plan().diagnosis is None
    assert len(s3.names("store/record/pumps/alerts/")) == 2
