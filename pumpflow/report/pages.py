"""Filling the templates. Every value is escaped, but for the SVG of a chart, which Vega has escaped."""

from datetime import datetime, tzinfo
from functools import cache
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from pumpflow.report import words
from pumpflow.report.charts import Chart, number

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
"""The content security policy of a page that stands alone: it runs no script and fetches nothing."""


def render(template: str, zone: tzinfo, **values: Any) -> str:
    """A page that stands alone, or a part of one."""
    return environment().get_template(template).render(zone=zone, live=False, **values)


@cache
def environment(*packages: str) -> Environment:
    """The reports' templates, and those of other packages that build on them."""
    made = Environment(
        loader=ChoiceLoader([PackageLoader(package) for package in (*packages, __package__)]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    made.globals |= {"words": words, "policy": POLICY, "zip": zip}
    made.filters |= {"figure": words.figure, "counted": words.counted, "sentence": words.sentence}
    made.filters |= {"number": number, "local": _local, "still": _still}
    return made


def _still(chart: Chart) -> str:
    """A chart that cannot be drawn must not cost the page, nor hold up a model's promotion."""
    try:
        return Markup(chart.svg())
    except OSError as error:
        return str(error)


@pass_context
def _local(context: Context, time: datetime | None, zone: tzinfo | None = None) -> str:
    return f"{time.astimezone(zone or context['zone']):%Y-%m-%d %H:%M}" if time else ""
