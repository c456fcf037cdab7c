import itertools
import multiprocessing
import sys
import threading
import time

import numpy as np
import pytest

from posegauge._utils import progress
from posegauge._utils.threads import alongside, in_slices, in_threads, in_turns


def slowly(value=None, *_):
    time.sleep(0.0002)
    return value


def all_end(threads):
    """A joined thread still has to return from its last call."""
    for _ in range(1000):
        if threads.isdisjoint(sys._current_frames()):
            return True
        time.sleep(0.001)
    return False


JOBS = {
    "in_threads": lambda: list(in_threads(slowly, range(4), 2)),
    "in_slices": lambda: in_slices(slowly, np.full(4, 10**6), 2),
    "in_turns": lambda: list(in_turns(slowly, 4, 2)),
    "alongside": lambda: alongside(slowly, lambda: list(in_turns(slowly, 4, 2))),
}


def interrupted(job, moment):
    """Whether the job lasted until a Ctrl-C at the given one of the places where one can land."""
    moments = itertools.count()

    def interrupt(frame, event, argument):
        if event in ("call", "c_return") and next(moments) == moment:
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    try:
        job()
    except KeyboardInterrupt:
        pass
    finally:
        sys.setprofile(None)
    return next(moments) > moment


def interrupt_everywhere(name):
    moment = 0
    while interrupted(JOBS[name], moment):
        moment += 1
    assert moment > 20


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("name", JOBS)
def test_ctrl_c_at_any_moment_does_not_hang(name):
    process = multiprocessing.get_context("fork").Process(target=interrupt_everywhere, args=[name])
    process.start()
    process.join(60)
    status = process.exitcode
    process.kill()
    assert status == 0


def test_outcomes_keep_their_order_up_to_the_first_error():
    second_is_done = threading.Event()

    def job(number):
        if number == 0:
            assert second_is_done.wait(60)
        if number == 2:
            second_is_done.set()
        if number >= 2:
            raise ValueError(number)
        return 10 * number

    outcomes = in_threads(job, range(5), 2)
    assert [next(outcomes), next(outcomes)] == [0, 10]
    with pytest.raises(ValueError, match="2"):
        next(outcomes)


def test_a_thread_alongside_takes_turns_once_it_is_free():
    first_turn, both, takers = threading.Event(), threading.Barrier(2), set()

    def own_work():
        assert first_turn.wait(60)
        return threading.get_ident()

    def turn():
        takers.add(threading.get_ident())
        first_turn.set()
        both.wait(60)

    other, ended = alongside(own_work, lambda: list(in_turns(turn, 2, 2)))
    assert (takers, len(ended)) == ({other, threading.get_ident()}, 2)


def test_leaving_early_cancels_the_rest_and_leaves_no_thread():
    before, begun = set(sys._current_frames()), []
    outcomes = in_threads(lambda number: begun.append(slowly(number)), range(100_000), 3)
    next(outcomes)
    outcomes.close()
    assert len(begun) < 100_000
    assert all_end(set(sys._current_frames()) - before)


def test_leaving_early_waits_for_what_has_begun():
    second_has_begun, ended = threading.Event(), []

    def job(number):
        if number == 0:
            assert second_has_begun.wait(60)
        else:
            second_has_begun.set()
            time.sleep(0.2)
        ended.append(number)

    outcomes = in_threads(job, range(2), 2)
    next(outcomes)
    outcomes.close()
    assert sorted(ended) == [0, 1]


def test_ctrl_c_while_progress_is_shown_leaves_no_thread():
    def show(stage, done, total):
        if done:
            raise KeyboardInterrupt

    before, token = set(sys._current_frames()), progress.listener.set(show)
    outcomes = in_threads(slowly, range(100_000), 2)
    with pytest.raises(KeyboardInterrupt):
        list(progress.track(outcomes, "Waiting", 100_000))
    progress.listener.reset(token)
    assert all_end(set(sys._current_frames()) - before)
