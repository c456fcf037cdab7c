"""The entry point: ``view``."""

from __future__ import annotations

import asyncio
import logging
import socket
import threading
import time
import webbrowser
from collections.abc import Iterable
from typing import Any

from posegauge._utils.files import PathLike
from posegauge._utils.hints import Unpack
from posegauge.dataset.options import Options
from posegauge.model.arguments import invalid, whole_number
from posegauge.model.problems import Problem, refusal, require

_LOOPBACK, _HIGHEST_PORT = "127.0.0.1", 65535
_CLOSING_SECONDS = 0.5


def view(
    gt: Any,
    *predictions: Any,
    image_dir: PathLike | None = None,
    port: int = 0,
    browser: bool = True,
    block: bool = True,
    **options: Unpack[Options],
) -> Viewer:
    """Open a page, for this machine only, on which to look at labels and predictions.

    It needs the ``report`` extra. Without sigmas, or under another tool's protocol, it shows
    errors in pixels in place of OKS and the kinds of error. No input is changed.

    Args:
        gt: labels, a dataset, a result or a project, as for ``load``. Or a video's predictions
            alone, to screen them.
        predictions: those of no model, of one, or of two to see side by side; or a second
            dataset or result on the same labels.
        image_dir: the folder of the images or videos, or one video. By default they are looked
            for where the ground truth says, and beside it.
        port: 0 takes a free one.
        browser: whether to open the page in the browser.
        block: whether to wait for Ctrl-C. If not, as suits a notebook, the page is served until
            ``close`` is called or Python ends.
        options: those of ``load``.

    Raises:
        InputError: if the files cannot be read or joined, or the port is taken.

    Example:
        >>> import posegauge
        >>> with posegauge.view("gt.json", "model_a.json", browser=False, block=False) as viewer:
        ...     viewer.url.startswith("http://127.0.0.1:")
        True
    """
    require("report", "fastapi", "uvicorn", "PIL")
    from posegauge.viewer.app import create_app
    from posegauge.viewer.opening import open_contents

    # The port comes first, so that nobody waits for large files only to hear that it is taken.
    listener = _listener(port)
    try:
        contents = open_contents(gt, predictions, image_dir, options)
        viewer = Viewer(create_app(contents), listener, contents.warnings)
    except BaseException:
        listener.close()
        raise
    if browser:
        # Some browsers return only when they are closed.
        threading.Thread(target=webbrowser.open, args=[viewer.url], daemon=True).start()
    if block:
        print(viewer, flush=True)
        viewer.wait()
    return viewer


class Viewer:
    """A page that is being served, as ``view`` returns it. A ``with`` block closes it at its end.

    Attributes:
        url: its address.
        warnings: the problems of the input, which the page lists too.

    Example:
        >>> import posegauge
        >>> viewer = posegauge.view("gt.json", browser=False, block=False)
        >>> viewer.warnings
        ()
        >>> viewer.close()
    """

    def __init__(self, app: Any, listener: socket.socket, warnings: Iterable[Problem]) -> None:
        import uvicorn

        self.url = f"http://{_LOOPBACK}:{listener.getsockname()[1]}/"
        self.warnings = tuple(warnings)
        logging.getLogger("uvicorn.error").addFilter(_is_no_cancellation)
        config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none")
        self._server, self._listener = uvicorn.Server(config), listener
        # In a thread of its own, since a notebook already runs an event loop in the main one.
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], daemon=True)
        self._thread.start()

    def wait(self) -> None:
        """Serve until Ctrl-C, then close."""
        try:
            # Windows delivers no Ctrl-C to a wait without an end.
            while self._thread.is_alive():
                time.sleep(0.2)
        except KeyboardInterrupt:
            self.close()

    def close(self) -> None:
        """Stop serving, and free the port. The marks are saved already."""
        self._server.should_exit = self._server.force_exit = True
        # The server stops listening at once, but then waits for a tab that is being computed.
        while self._thread.is_alive() and self._listener.fileno() >= 0:
            time.sleep(0.01)
        self._thread.join(_CLOSING_SECONDS)
        self._listener.close()

    def __enter__(self) -> Viewer:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"The viewer is at {self.url}"


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """Closing cuts off the requests under way, which is no error."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _listener(port: object) -> socket.socket:
    if (number := whole_number("port", port, 0, least=0)) > _HIGHEST_PORT:
        raise invalid("port", port, f"at most {_HIGHEST_PORT}")
    try:
        return socket.create_server((_LOOPBACK, number))
    except OSError:
        raise refusal(
            "port-unavailable",
            f"Port {number} is taken by another program, or is not open to you. Choose another, "
            "or leave out --port to get a free one.",
        ) from None
