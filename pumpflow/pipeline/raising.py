"""Opening and escalating alerts, from what was last stated of each unit."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property

from pumpflow.health import thresholds
from pumpflow.health.actions import action
from pumpflow.health.alerts import Alert, Entry, Grounds, alerts_of
from pumpflow.health.episodes import is_new, passed_warning
from pumpflow.health.judge import LEVELS, Level
from pumpflow.health.standing import Standing
from pumpflow.pipeline.alerts import new_id, taken_ids
from pumpflow.pipeline.entered import Entered, present_entries, read_entered
from pumpflow.pipeline.progress import Alerted, alert_inputs, read_alerted
from pumpflow.pipeline.survey import Survey
from pumpflow.settings.base import BAD_DATA
from pumpflow.store import alerts as record
from pumpflow.store.files import GONE, write_document
from pumpflow.store.fleet import FleetStore
from pumpflow.store.health import read_past
from pumpflow.store.statements import stated

WHO = "pumpflow"


def update_alerts(store: FleetStore) -> list[Entry]:
    """Bring the alerts up to date with the latest statement, and return the entries that this added."""
    with store.lock("diagnoses"), store.lock("alerts"):
        survey, now = Survey(store), record.next_time(store)
        look = _Look(survey, read_alerted(store) or Alerted(), now)
        units = [unit.at(now, store.fleet) for unit in stated(store).values()]
        entries = [entry for unit in units if (entry := look.entry(unit))]
        record.append(store, entries)
        dues = [look.lasting_from(unit) for unit in units if _lacks_data(unit)]
        note = Alerted(
            inputs=alert_inputs(Survey(store)),
            valid_until=min((due for due in dues if due > now), default=None),
            lacking={
                unit.unit: look.before.lacking.get(unit.unit, now) for unit in units if _lacks_data(unit)
            },
            seen={unit.unit: unit.last_seen for unit in units if unit.last_seen},
        )
        write_document(store.reported / "alerts.json", note)
        return entries


@dataclass(frozen=True)
class _Look:
    """One pass over a fleet's units. `before` is what the previous pass noted."""

    survey: Survey
    before: Alerted
    now: datetime

    def entry(self, unit: Standing) -> Entry | None:
        own = self._alerts.get(unit.unit, [])
        live = next((alert for alert in own if alert.state != "closed"), None)
        closed = [alert for alert in own if alert.finding]
        if (grounds := self._warning(unit, closed) or self._lack(unit, closed)) is None:
            return None
        grounds = replace(grounds, backfilled=unit.silent or unit.unit not in self.before.seen)
        if live:
            kind = live.change(grounds)
            return Entry(kind, live.id, unit.unit, self.now, WHO, grounds=grounds) if kind else None
        self._ids.add(id := new_id(self._ids))
        return Entry("opened", id, unit.unit, self.now, WHO, grounds=grounds)

    def lasting_from(self, unit: Standing) -> datetime:
        """When a unit's lack of data calls for an alert."""
        noticed = self.before.lacking.get(unit.unit, self.now)
        if unit.silent_from and (unit.latest == BAD_DATA or unit.quarantined):
            return min(noticed, unit.silent_from - self._silent_after) + thresholds.LASTING
        # A machine that is being worked on sends nothing, and so it has as long as any silent one.
        work = [event.time + self._silent_after for event in self._entered.events.get(unit.unit, ())]
        return min(filter(None, [max([noticed + thresholds.LASTING, *work]), unit.silent_from]))

    def _warning(self, unit: Standing, closed: list[Alert]) -> Grounds | None:
        store, events = self.survey.store, self._entered.events.get(unit.unit, ())
        # Closing an alert about missing data says nothing about the machine.
        findings = [alert.finding for alert in closed if alert.finding and alert.level != str(Level.NO_DATA)]
        try:
            if not unit.is_warned:
                return self._passed(unit)
            if findings and not is_new(
                read_past(store.unit(unit.unit)), findings[-1], events, store.fleet.kind
            ):
                return None
        except GONE:
            return None  # the diagnoses are made again, and then so is this
        return Grounds.of(unit)

    def _passed(self, unit: Standing) -> Grounds | None:
        """A warning that came and went since the last pass. With more frequent runs it would have been raised."""
        seen, fleet = self.before.seen.get(unit.unit), self.survey.store.fleet
        if not seen or seen == unit.last_seen:
            return None
        work = [event.time for event in self._entered.events.get(unit.unit, ())]
        past = read_past(self.survey.store.unit(unit.unit))
        if (row := passed_warning(past, max([seen, self.now - self._silent_after, *work]))) is None:
            return None
        level, mark, symptoms = str(Level(past.level[row])), past.mark(row), past.symptoms(row)
        then = {
            "level": level,
            "symptoms": tuple(replace(each, point=mark.point) for each in symptoms),
            "reason": "the unit has since recovered",
            "action": action(level, [each.fault for each in symptoms], fleet.settings.actions),
            "since": mark.time,
        }
        return Grounds.of(unit.model_copy(update=then))

    def _lack(self, unit: Standing, closed: list[Alert]) -> Grounds | None:
        if not _lacks_data(unit) or (due := self.lasting_from(unit)) > self.now:
            return None
        heard = unit.silent_from and unit.silent_from - self._silent_after
        if any(_covers(alert, due, heard) for alert in closed):
            return None
        level, fleet = str(Level.NO_DATA), self.survey.store.fleet
        point = next((name for name, own in unit.points.items() if own == level), "")
        return Grounds(level, point, None, unit.reason, action(level, (), fleet.settings.actions), heard)

    @cached_property
    def _alerts(self) -> dict[str, list[Alert]]:
        by_unit: dict[str, list[Alert]] = {}
        for alert in alerts_of(present_entries(self.survey), self.survey.store.fleet.name).values():
            by_unit.setdefault(alert.unit, []).append(alert)
        return by_unit

    @cached_property
    def _entered(self) -> Entered:
        return read_entered(self.survey)

    @cached_property
    def _ids(self) -> set[str]:
        return taken_ids(self.survey.store)

    @property
    def _silent_after(self) -> timedelta:
        return timedelta(days=self.survey.store.fleet.settings.silent_after_days)


def _lacks_data(unit: Standing) -> bool:
    return bool(unit.reason) and LEVELS[unit.level] >= Level.NO_DATA


def _covers(alert: Alert, due: datetime, heard: datetime | None) -> bool:
    """Whether the unit lacked data already when the alert was closed, and has not been heard from in full since."""
    if not alert.closed or not alert.finding or due > alert.closed:
        return False
    return heard is None or any(heard <= mark.time for mark in alert.finding.seen)
