"""A fleet whose settings have a mistake is not being watched, and its record and its report must say so."""

from pumpflow.pipeline.progress import is_drawn, read_judged
from pumpflow.pipeline.status import fleet_status
from pumpflow.settings.project import Project
from pumpflow.store.files import remove
from pumpflow.store.fleet import FleetStore
from pumpflow.store.statements import state, stated


def suspend(project: Project, name: str) -> None:
    """Take `ok` away from a broken fleet's units. Once the mistake is mended, the next run judges them again."""
    for store in (FleetStore(fleet) for fleet in project.stand_ins if fleet.name == name):
        said = stated(store)
        is_said = all(standing.reason == store.fleet.mistake for standing in said.values())
        if not said or (is_said and not read_judged(store) and is_drawn(store, "health")):
            return
        from pumpflow.pipeline.reports.writing import write_health_report  # it loads the charts

        with store.lock("diagnoses"):
            remove(store.reported / "diagnoses.json")
            state(store, {standing.unit: standing for standing in fleet_status(store)})
        write_health_report(store)
