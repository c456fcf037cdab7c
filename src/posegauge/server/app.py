"""The routes: a JSON API, and pages over the same few operations."""

from __future__ import annotations

import asyncio
import json
import logging
import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from typing import IO, Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import FormData, UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Message

from posegauge._utils.arrays import Row
from posegauge._utils.text import number
from posegauge.dataset.stating import stated_settings
from posegauge.dataset.wording import departure_note, protocol_line
from posegauge.output.pages import environment
from posegauge.server.config import MEGABYTE, Config
from posegauge.server.scorer import Scorer
from posegauge.server.store import DAY, QuotaError
from posegauge.server.uploads import SHRINK, UploadError, inspect

COOKIE = "posegauge_token"
_PATIENCE_SECONDS = 30
# Room for a form's boundaries and token, beside its file.
_FORM_BYTES = 2**14
_HEADERS = {
    "Cache-Control": "no-store",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_log = logging.getLogger("posegauge.server")


class Site:
    def __init__(self, config: Config, scorer: Scorer) -> None:
        self.config, self.store, self.scorer = config, scorer.store, scorer
        self._pages = environment("posegauge.server")
        self._pages.filters.update(metric=number, moment=_moment)

    # The API

    async def api_submit(self, request: Request) -> Response:
        team = await run_in_threadpool(self._bearer, request)
        scored = await run_in_threadpool(self.store.used_today, team, "done")
        if scored >= self.config.submissions_per_day:
            raise self._over_quota(0)
        async with self._form(request, self.config.max_upload_mb) as form:
            submission = await self._accept(team, form, once=False)
        return JSONResponse({"id": submission}, 202, _HEADERS)

    def api_submission(self, request: Request, submission: str) -> Response:
        # Another team's submission is as absent as one that never was.
        rows = self._submissions(self._bearer(request), submission)
        if not rows:
            raise HTTPException(404, "Your team has no such submission.")
        return JSONResponse(rows[0], headers=_HEADERS)

    def api_submissions(self, request: Request) -> Response:
        return JSONResponse(self._submissions(self._bearer(request)), headers=_HEADERS)

    def api_leaderboard(self) -> Response:
        ranking = self.scorer.scores.ranking()
        outdated = {"outdated": ranking.basis != self.scorer.scores.basis}
        rows = [{**row, "received": _moment(row["received"]), **outdated} for row in ranking.rows]
        return JSONResponse(rows, headers=_HEADERS | {"X-Outdated-Submissions": str(ranking.due)})

    # The pages

    def leaderboard(self) -> Response:
        ranking = self.scorer.scores.ranking()
        settings = json.loads(ranking.basis.settings)
        current = ranking.basis == self.scorer.scores.basis
        note = departure_note(stated_settings(self.scorer.truth)) if current else ""
        rules = protocol_line({**settings, "departures": []})
        return self._page("leaderboard", ranking=ranking, rules=rules, current=current, note=note)

    def upload_form(self, request: Request) -> Response:
        team = self.store.teams.team_of(request.cookies.get(COOKIE, ""))
        return self._page("upload", team=team, left=self._left_today(team))

    async def upload(self, request: Request) -> Response:
        async with self._form(request, self.config.max_upload_mb) as form:
            token = str(form.get("token") or request.cookies.get(COOKIE, ""))
            team = await run_in_threadpool(self._team, token)
            # A double click sends the form twice.
            stored = await self._accept(team, form, once=True)
        return _signed_in(request, token, "submissions" if stored else "submissions?repeated")

    def own_submissions(self, request: Request) -> Response:
        team = self.store.teams.team_of(request.cookies.get(COOKIE, ""))
        rows = [] if team is None else self._submissions(team)
        # During a rescore, old and new scores may be of different metrics.
        names = list(dict.fromkeys(name for row in rows for name in row["metrics"] or ()))
        return self._page(
            "submissions",
            team=team,
            rows=rows,
            names=names,
            left=self._left_today(team),
            repeated="repeated" in request.query_params,
        )

    async def sign_in(self, request: Request) -> Response:
        """Keep the token in a cookie. An empty one signs out."""
        async with self._form(request, 0) as form:
            token = str(form.get("token") or "")
        if token:
            await run_in_threadpool(self._team, token)
        return _signed_in(request, token)

    def refused(self, request: Request, error: Exception) -> Response:
        if not isinstance(error, HTTPException):
            _log.error("%s: %s", type(error).__name__, error)
            error = HTTPException(
                507, "The server cannot store or read its data now. Try again later."
            )
        if request.url.path.startswith("/api/"):
            return JSONResponse(
                {"error": error.detail}, error.status_code, {**_HEADERS, **(error.headers or {})}
            )
        return self._page("refused", error.status_code, message=error.detail)

    # What both share

    def _page(self, name: str, status: int = 200, **values: Any) -> Response:
        return HTMLResponse(
            self._pages.get_template(f"{name}.html").render(config=self.config, **values),
            status,
            _HEADERS,
        )

    def _team(self, token: str) -> str:
        if (team := self.store.teams.team_of(token)) is None:
            message = (
                "The token is missing, unknown or revoked. Paste it whole into the form, or send "
                f"it as the header 'Authorization: Bearer TOKEN'. {self.config.token_help}"
            )
            raise HTTPException(401, message, {"WWW-Authenticate": "Bearer"})
        return team

    def _left_today(self, team: str | None) -> int:
        used = 0 if team is None else self.store.used_today(team)
        return max(self.config.submissions_per_day - used, 0)

    def _bearer(self, request: Request) -> str:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        return self._team(token if scheme.lower() == "bearer" else "")

    def _submissions(self, team: str, only: str | None = None) -> list[Row]:
        rows = self.scorer.scores.of_team(team, only)
        return [{**row, "received": _moment(row["received"])} for row in rows]

    @asynccontextmanager
    async def _form(self, request: Request, limit_mb: float) -> AsyncIterator[FormData]:
        """Read a form up to the limit, whatever length its client states. Files go to disk."""
        room, stated = limit_mb * MEGABYTE + _FORM_BYTES, request.headers.get("Content-Length", "")

        async def receive() -> Message:
            nonlocal room
            message = await request.receive()
            if (room := room - len(message.get("body", b""))) < 0:
                raise self._too_large()
            return message

        if stated.isdecimal() and int(stated) > room:
            raise self._too_large()
        try:
            form = await Request(request.scope, receive).form(max_files=1, max_fields=16)
        except (ClientDisconnect, ValueError):
            raise HTTPException(400, "The upload is broken or incomplete.") from None
        try:
            yield form
        finally:
            await form.close()

    async def _accept(self, team: str, form: FormData, *, once: bool) -> str | None:
        upload = form.get("file")
        if not isinstance(upload, UploadFile):
            raise HTTPException(400, "Send the results as a file in the multipart field 'file'.")
        if (upload.size or 0) > self.config.max_upload_mb * MEGABYTE:
            raise self._too_large()
        sizes = [len(category.skeleton.keypoints) for category in self.scorer.truth.categories]
        # Before Python 3.11, zipfile cannot read the form's spooled file itself.
        with open(upload.file.fileno(), "rb", closefd=False) as file:
            try:
                await run_in_threadpool(inspect, file, self.config.max_unpacked_mb, sizes)
            except UploadError as error:
                raise HTTPException(error.status, str(error)) from None
            submission = await self._stored(team, upload.filename or "", file, once)
        self.scorer.wake()
        return submission

    async def _stored(self, team: str, name: str, file: IO[bytes], once: bool) -> str | None:
        """Store an upload. If files that may yet fail fill the quota, wait for their outcome."""
        quota, deadline = self.config.submissions_per_day, time.monotonic() + _PATIENCE_SECONDS
        used = partial(run_in_threadpool, self.store.used_today, team)
        while True:
            try:
                return await run_in_threadpool(
                    self.store.accept, team, name, file, quota, once=once
                )
            except QuotaError as error:
                if not error.undecided or time.monotonic() > deadline:
                    raise self._over_quota(error.undecided) from None
            while await used("done") < quota <= await used() and time.monotonic() <= deadline:
                await asyncio.sleep(0.1)
            file.seek(0)

    def _too_large(self) -> HTTPException:
        limit = f"The upload is larger than the limit of {self.config.max_upload_mb:g} MB."
        return HTTPException(413, f"{limit} Send it in a zip. {SHRINK}")

    def _over_quota(self, undecided: int) -> HTTPException:
        message = f"Your team has used today's {self.config.submissions_per_day} submissions. "
        seconds = _PATIENCE_SECONDS if undecided else int(DAY - time.time() % DAY) + 1
        message += (
            "Some are still to be scored, and one that fails does not count: try again then."
            if undecided
            else "The day ends at 00:00 UTC."
        )
        return HTTPException(429, message, {"Retry-After": str(seconds)})


def _moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def _signed_in(request: Request, token: str, page: str = "submissions") -> Response:
    response = RedirectResponse(page, 303, _HEADERS)
    secure = request.url.scheme == "https"
    response.set_cookie(
        COOKIE, token.strip(), None if token else 0, httponly=True, samesite="strict", secure=secure
    )
    return response


def create_app(site: Site) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        site.scorer.start()
        yield
        site.scorer.stop()

    # FastAPI's own documentation pages would load scripts from the network.
    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.post("/api/submissions")(site.api_submit)
    app.get("/api/submissions")(site.api_submissions)
    app.get("/api/submissions/{submission}")(site.api_submission)
    app.get("/api/leaderboard")(site.api_leaderboard)
    app.get("/")(site.leaderboard)
    app.get("/upload")(site.upload_form)
    app.post("/upload")(site.upload)
    app.get("/submissions")(site.own_submissions)
    app.post("/submissions")(site.sign_in)
    for kind in (HTTPException, OSError, sqlite3.Error):
        app.add_exception_handler(kind, site.refused)
    return app
