"""The fleet's model of remaining life, which is learnt from the failures in events.csv."""

from threadpoolctl import threadpool_limits

from pumpflow.errors import PumpflowError
from pumpflow.health.outlook import life_of, spans
from pumpflow.learn.life.model import LifeModel
from pumpflow.pipeline.diagnose.baselines import alone, current_baselines
from pumpflow.pipeline.entered import read_entered
from pumpflow.pipeline.progress import Made
from pumpflow.pipeline.readings import load_readings
from pumpflow.pipeline.survey import Survey
from pumpflow.signal import levels
from pumpflow.store.archive import dumps, read_archive
from pumpflow.store.files import read_document, remove, write_bytes, write_document
from pumpflow.store.fleet import FleetStore
from pumpflow.store.tables import to_numpy

MODEL = "model.npz"


def update_life_model(store: FleetStore) -> LifeModel | None:
    """Learn from the fleet's lives, unless that is done. With too few failures there is no model."""
    with store.lock("life"):
        survey = Survey(store)
        learnt, path = read_document(store.life / "learnt.json", Made), store.life / MODEL
        if learnt and learnt.inputs == survey.life_inputs and (model := read_life_model(store)):
            return model
        model = _fit(survey) if survey.life_inputs and survey.specs else None
        if model:
            write_bytes(path, dumps(model))
        elif survey.top:
            remove(path)
        if survey.top and (survey.life_inputs or learnt):
            write_document(store.life / "learnt.json", Made(inputs=survey.life_inputs))
        return model


def read_life_model(store: FleetStore) -> LifeModel | None:
    try:
        return read_archive(store.life / MODEL, LifeModel)
    except FileNotFoundError:
        return None
    except PumpflowError:
        remove(store.life)  # it is damaged, and without its note it is learnt again
        return None


def _fit(survey: Survey) -> LifeModel | None:
    fleet, entered = survey.store.fleet, read_entered(survey)
    if not any(event.event == "failure" for events in entered.events.values() for event in events):
        return None
    from pumpflow.learn.life.training import fit_life  # it loads scikit-learn

    names = survey.specs[0].layout.channels
    if fleet.traits.has_waveforms:
        names = tuple(f"{channel}__{measure}" for channel in names for measure in levels.NAMES)
    lives = []
    for name, unit in survey.ingested.items():
        with alone(unit, {}):
            loaded = load_readings(unit, fleet, entered)
            stopped = to_numpy(current_baselines(survey, entered, unit, loaded)[0]["stopped"])
            own = spans(loaded.readings, stopped, entered.events.get(name, ()))
            lives += [life_of(loaded.readings, span, names, fleet, name) for span in own]
    with threadpool_limits(1):  # its small matrices take six times as long in threads, on a busy machine
        return fit_life(lives, names, fleet.recipe.conditions)
