"""The routes. Pictures are asked for by their index or frame, so no request can name a file."""

# FastAPI reads the annotations of the routes, which must therefore not be postponed.
import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, FastAPI, Query, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from PIL import Image
from starlette.middleware.trustedhost import TrustedHostMiddleware

from posegauge._utils.text import printable
from posegauge.io.photos.search import NoPhotoError
from posegauge.model.problems import InputError, MissingExtraError
from posegauge.viewer import pictures, timelines
from posegauge.viewer.address import AddressError, read_query
from posegauge.viewer.contents import PageContents
from posegauge.viewer.findings import FindingFilter, SuspectLabels
from posegauge.viewer.gallery import Gallery
from posegauge.viewer.marks.storage import Mark
from posegauge.viewer.selection import CaseFilter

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
    AddressError: 400,
    msgspec.DecodeError: 400,
    NoPhotoError: 404,
    MissingExtraError: 501,
    OSError: 500,
}
_FAR = 1e15

Packer = Callable[[Image.Image], Response]


def create_app(contents: PageContents) -> FastAPI:
    app = FastAPI(openapi_url=None)
    headers = {**_HEADERS, "Files-Shown": contents.fingerprint}

    @app.middleware("http")
    async def with_headers(
        request: Request, answer: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        response = await answer(request)
        response.headers.update(headers)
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
    def cases(request: Request) -> Response:
        return _json(gallery.page(read_query(CaseFilter, request.query_params)))

    @router.get("/api/cases/{name:path}")
    def case(name: str, request: Request) -> Response:
        return _json(gallery.case(name, read_query(CaseFilter, request.query_params)))

    @router.get("/pictures/{image}")
    def picture(image: int, packed: Annotated[Packer, Depends(_packer)]) -> Response:
        if not 0 <= image < len(gallery.dataset.images):
            raise NoPhotoError("The data set has no such image.")
        return packed(gallery.photos.picture(image))

    @router.get("/api/marks")
    def marks() -> Response:
        return _json(gallery.marks.summary())

    # Browsers let no other site send a PUT or a DELETE here.
    @router.put("/api/marks")
    def add_mark(mark: Annotated[Mark, Depends(_mark)]) -> Response:
        gallery.marks.add(mark)
        return marks()

    @router.delete("/api/marks")
    def remove_mark(mark: Annotated[Mark, Depends(_mark)]) -> Response:
        gallery.marks.remove(mark)
        return marks()

    @router.get("/marks.csv")
    def marks_csv() -> Response:
        return Response(gallery.marks.to_csv(), media_type="text/csv")

    return router


def _finding_routes(findings: Callable[[], SuspectLabels]) -> APIRouter:
    router = APIRouter()

    @router.get("/api/findings")
    def page(request: Request) -> Response:
        return _json(findings().page(read_query(FindingFilter, request.query_params)))

    @router.get("/api/findings/{rank:path}")
    def finding(rank: str, request: Request) -> Response:
        return _json(findings().finding(rank, read_query(FindingFilter, request.query_params)))

    @router.get("/suspects.csv")
    def suspects() -> Response:
        audit = findings().audit
        text = audit.to_csv(top=len(audit.suspects))
        return Response(text.encode("utf-8-sig"), media_type="text/csv")

    return router


def _timeline_routes(source: Callable[[str, str], timelines.VideoTimelines]) -> APIRouter:
    router = APIRouter()

    @router.get("/api/timelines/{tab}/{model}")
    def timeline(tab: str, model: str, request: Request) -> Response:
        wanted = read_query(timelines.Stretch, request.query_params)
        return _json(timelines.video_overview(source(tab, model), wanted))

    @router.get("/api/timelines/{tab}/{model}/frames")
    def frames(tab: str, model: str, request: Request) -> Response:
        wanted = read_query(timelines.Stretch, request.query_params)
        return _json(timelines.frames_around(source(tab, model), wanted, f"frames/{tab}/{model}"))

    @router.get("/frames/{tab}/{model}/{video}/{frame}")
    def picture(
        tab: str, model: str, video: int, frame: int, packed: Annotated[Packer, Depends(_packer)]
    ) -> Response:
        return packed(timelines.frame_picture(source(tab, model), video, frame))

    return router


async def _mark(request: Request) -> Mark:
    return msgspec.json.decode(await request.body(), type=Mark)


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
    headers = {"Unusable-Key": error.key} if isinstance(error, AddressError) else {}
    return PlainTextResponse(printable(error), status, headers)
