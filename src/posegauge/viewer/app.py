"""The routes. Pictures are asked for by their index or frame, so no request can name a file."""

# FastAPI reads the annotations of the routes, which must therefore not be postponed.
import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Body, Depends, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from PIL import Image
from starlette.middleware.trustedhost import TrustedHostMiddleware

from posegauge._utils.text import printable
from posegauge.io.photos.search import NoPhotoError
from posegauge.model.problems import InputError, MissingExtraError
from posegauge.viewer import pictures, timelines
from posegauge.viewer.contents import Contents
from posegauge.viewer.findings import Findings
from posegauge.viewer.gallery import Gallery
from posegauge.viewer.marks import Blamed
from posegauge.viewer.selection import Filter

_STATIC = Path(__file__).with_name("static")
_HEADERS = {
    # The next viewer on this port has other pictures at the same addresses.
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_STATUS: dict[type[Exception], int] = {
    InputError: 400,
    msgspec.ValidationError: 400,
    NoPhotoError: 404,
    MissingExtraError: 501,
    OSError: 500,
}
_FAR = 1e15

Packer = Callable[[Image.Image], Response]


def create_app(contents: Contents) -> FastAPI:
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def with_headers(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        response.headers.update(_HEADERS)
        return response

    # A site elsewhere can point a name of its own at this machine, and would then be let in.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    for kind in _STATUS:
        app.add_exception_handler(kind, _refusal)
    # Windows' registry may call scripts plain text, which browsers refuse to run as modules.
    mimetypes.add_type("text/javascript", ".js")
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.add_api_route("/", lambda: FileResponse(_STATIC / "index.html"))
    app.add_api_route("/api/overview", lambda: _json(contents.overview()))
    if contents.gallery is not None:
        app.include_router(_instance_routes(contents.gallery))
        app.include_router(_finding_routes(contents.findings))
    app.include_router(_timeline_routes(contents.timelines))
    return app


def _instance_routes(gallery: Gallery) -> APIRouter:
    router = APIRouter()

    @router.get("/api/cases")
    def cases(wanted: Annotated[Filter, Depends(_filter)]) -> Response:
        return _json(gallery.page(wanted))

    @router.get("/api/cases/{name}")
    def case(name: str, wanted: Annotated[Filter, Depends(_filter)]) -> Response:
        return _json(gallery.case(name, wanted))

    @router.get("/pictures/{image}")
    def picture(image: int, packed: Annotated[Packer, Depends(_packer)]) -> Response:
        if not 0 <= image < len(gallery.dataset.images):
            raise NoPhotoError("The data set has no such image.")
        return packed(gallery.photos.picture(image))

    @router.get("/api/marks")
    def marks() -> Response:
        return _json(gallery.marks.by_case())

    # Browsers let no other site send a PUT here.
    @router.put("/api/marks/{name}")
    def mark(name: str, blamed: Annotated[list[Blamed], Body()]) -> Response:
        gallery.mark(name, blamed)
        return marks()

    @router.get("/marks.csv")
    def marks_csv() -> Response:
        return Response(gallery.marks_csv(), media_type="text/csv")

    return router


def _finding_routes(findings: Callable[[], Findings]) -> APIRouter:
    router = APIRouter()

    @router.get("/api/findings")
    def page(kind: str | None = None, everything: bool = False, page: int = 1) -> Response:
        return _json(findings().page(kind, everything, page))

    @router.get("/api/findings/{rank}")
    def finding(rank: int, kind: str | None = None, everything: bool = False) -> Response:
        return _json(findings().finding(rank, kind, everything))

    @router.get("/suspects.csv")
    def suspects() -> Response:
        audit = findings().audit
        text = audit.to_csv(top=len(audit.suspects))
        return Response(text.encode("utf-8-sig"), media_type="text/csv")

    return router


def _timeline_routes(source: Callable[[str, str], timelines.Source]) -> APIRouter:
    router = APIRouter()

    @router.get("/api/timelines/{tab}/{model}")
    def timeline(
        tab: str, model: str, video: int = 0, start: int | None = None, stop: int | None = None
    ) -> Response:
        return _json(timelines.overview_of(source(tab, model), video, start, stop))

    @router.get("/api/timelines/{tab}/{model}/{video}/{frame}")
    def frames(tab: str, model: str, video: int, frame: int) -> Response:
        address = f"frames/{tab}/{model}"
        return _json(timelines.frames_around(source(tab, model), video, frame, address))

    @router.get("/frames/{tab}/{model}/{video}/{frame}")
    def picture(
        tab: str, model: str, video: int, frame: int, packed: Annotated[Packer, Depends(_packer)]
    ) -> Response:
        return packed(timelines.picture_of(source(tab, model), video, frame))

    return router


def _filter(request: Request) -> Filter:
    return msgspec.convert(dict(request.query_params), Filter, strict=False)


def _packer(
    left: Annotated[float, Query(gt=-_FAR, lt=_FAR)] = 0,
    top: Annotated[float, Query(gt=-_FAR, lt=_FAR)] = 0,
    side: Annotated[float | None, Query(ge=1, lt=_FAR)] = None,
) -> Packer:
    """The whole picture, or a square of it."""
    if side is None:
        return lambda photo: Response(pictures.whole(photo), media_type="image/jpeg")
    return lambda photo: Response(pictures.square(photo, left, top, side), media_type="image/webp")


def _json(content: Any) -> Response:
    return Response(msgspec.json.encode(content), media_type="application/json")


def _refusal(_: Request, error: Exception) -> Response:
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    return PlainTextResponse(printable(error), status)
