"""Filling the templates. Every value is escaped unless it is markup that `svg` made."""

import math
from datetime import datetime, tzinfo
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from pumpflow.report.axes import number
from pumpflow.report.svg import STYLE


def render(template: str, zone: tzinfo, **values: Any) -> str:
    return _environment().get_template(template).render(zone=zone, **values)


def is_known(value: float | None) -> bool:
    return value is not None and not math.isnan(value)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals["chart_style"] = STYLE
    environment.filters |= {"figure": _figure, "number": number, "local": _local, "counted": _counted}
    return environment


def _figure(value: float | None, form: str = ".2f") -> str:
    return format(value, form) if is_known(value) else "–"


@pass_context
def _local(context: Context, time: datetime | None) -> str:
    return f"{time.astimezone(context['zone']):%Y-%m-%d %H:%M}" if time else ""


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
