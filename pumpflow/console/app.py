"""The console's routes."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from urllib.parse import parse_qsl

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pumpflow.console import actions, fleets, plant, units
from pumpflow.console.access import Access, Guard
from pumpflow.console.updates import Updates
from pumpflow.console.visit import Console, Visit
from pumpflow.digest import digest
from pumpflow.errors import PumpflowError

View = Callable[[Visit], Response]
_UNIT = "/fleets/{fleet}/units/{unit}"
_MOST_FORM_BYTES = 100_000
_STATIC = {
    "page.css": ("text/css", "pumpflow.report", "templates"),
    "console.css": ("text/css", __package__, "static"),
    "console.js": ("text/javascript", __package__, "static"),
    "icon.svg": ("image/svg+xml", __package__, "static"),
}


def create_app(
    project: Path, access: Access | None = None, dagster_url: str = "http://127.0.0.1:3000"
) -> Starlette:
    console = Console(project, dagster_url.rstrip("/"), Updates(project))
    pages: dict[str, View] = {
        "/": plant.plant,
        "/alerts": plant.alert_list,
        "/alerts/{id}": plant.alert,
        "/queue": plant.queue,
        "/models": fleets.model_list,
        "/fleets/{fleet}/models/{version}": fleets.model,
        "/data": fleets.data,
        _UNIT: units.unit,
        f"{_UNIT}/chart": units.unit_chart,
        f"{_UNIT}/order": units.order,
        f"{_UNIT}/readings/{{reading}}": units.reading,
        f"{_UNIT}/readings/{{reading}}/chart": units.reading_chart,
        "/updating": lambda visit: JSONResponse(visit.console.updates.running),
        "/static/{name}": _static,
        "/{other:path}": _missing,
    }
    forms: dict[str, View] = {
        "/alerts/{id}/{action}": actions.on_alert,
        f"{_UNIT}/labels": actions.label,
        f"{_UNIT}/events": actions.event,
        "/fleets/{fleet}/entries/{id}/withdraw": actions.withdraw,
        "/fleets/{fleet}/serving": actions.promote,
        "/update": actions.update,
    }
    app = Starlette(
        routes=[
            *(_route(console, path, view, "POST") for path, view in forms.items()),
            *(_route(console, path, view, "GET") for path, view in pages.items()),
        ],
        middleware=[Middleware(Guard, access or Access()), Middleware(GZipMiddleware, compresslevel=3)],
    )
    app.state.console = console
    return app


def warm_up() -> None:
    """Do at the start what would hold up the first chart and the first model's page."""
    vega_script()
    import_module("pumpflow.pipeline.retrain.steps")


@cache
def vega_script() -> bytes:
    """Vega, Vega-Lite and their embedder, out of vl-convert's wheel. Bundling them takes a second."""
    from vl_convert import javascript_bundle

    return javascript_bundle().encode()  # type: ignore[call-arg]  # its stub lacks the default


def _route(console: Console, path: str, view: View, method: str) -> Route:
    async def endpoint(request: Request) -> Response:
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _MOST_FORM_BYTES:
                return Response("The form is too long.", 413)
        form = {name: text.strip() for name, text in parse_qsl(body.decode(errors="replace"), True)}
        return await run_in_threadpool(_answer, view, Visit(console, request, form))

    return Route(path, endpoint, methods=[method])


def _answer(view: View, visit: Visit) -> Response:
    try:
        return view(visit)
    except HTTPException as error:
        return visit.show("error.html", status=error.status_code, title="Not found", message=error.detail)
    except (PumpflowError, OSError) as error:
        title = "That was not saved" if visit.request.method == "POST" else "This page cannot be shown"
        status = 400 if isinstance(error, PumpflowError) else 500
        return visit.show("error.html", status=status, title=title, message=str(error))


def _missing(visit: Visit) -> Response:
    raise HTTPException(404, "There is no such page.")


def _static(visit: Visit) -> Response:
    if (name := visit.request.path_params["name"]) == "vega.js":
        kind, content = "text/javascript", vega_script()
    elif name in _STATIC:
        kind, package, folder = _STATIC[name]
        content = files(package).joinpath(folder, name).read_bytes()
    else:
        return _missing(visit)
    headers = {"Cache-Control": "no-cache", "ETag": f'"{digest(content)}"'}
    if visit.request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(content, media_type=kind, headers=headers)
