import io
import pickle
import random

import numpy as np
import pytest

from posegauge.io.formats.pickles import read_pickle, unpacked


def read(content):
    return read_pickle(io.BytesIO(content))


@pytest.mark.parametrize("protocol", range(6))
@pytest.mark.parametrize("kind", ["<i8", ">i4", "<f8", "u1", object])
def test_arrays_and_numbers_under_every_protocol(protocol, kind):
    array, number = read(pickle.dumps([np.array([3, 200], kind), np.int32(7)], protocol))
    assert (unpacked(array), unpacked(number)) == ([3, 200], 7)


def test_ruamels_float_is_passed_over():
    content = b"\x80\x02]K\x05acruamel.yaml.scalarfloat\nScalarFloat\nK\x01\x85\x81}K\x01K\x02sba."
    assert read(content)[0] == 5


@pytest.mark.parametrize("name", ["os\nsystem", "builtins\neval", "numpy\nload"])
def test_other_names_are_refused(name):
    with pytest.raises(ValueError, match="which is not loaded"):
        read(f"c{name}\n.".encode())


def test_damage_raises_nothing_but_value_errors():
    whole, chance, refused = pickle.dumps(np.arange(5), 4), random.Random(0), 0
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[chance.randrange(len(whole))] = chance.randrange(32, 114)
        try:
            unpacked(read(damaged))
        except ValueError:
            refused += 1
    assert refused > 100
