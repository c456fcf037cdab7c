import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import pytest

import posegauge
from tests.support import awkward, exactly, reference_stats, stats, write


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Large enough to be read in several pieces."""
    folder, (gt, results) = (
        tmp_path_factory.mktemp("large"),
        awkward(0, images=900, categories=(1,)),
    )
    return (write(folder / "gt.json", gt), write(folder / "dt.json", results)), reference_stats(
        gt, results
    )


def evaluated(paths):
    return stats(posegauge.evaluate(*paths, threads=3))


def test_calls_from_many_threads(files):
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(evaluated, [files[0]] * 12)) == [exactly(files[1])] * 12


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_after_threads_were_used(files):
    evaluated(files[0])
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(evaluated, [files[0]] * 2).get(120) == [exactly(files[1])] * 2
