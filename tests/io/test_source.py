import pytest

from posegauge.io.source import Source


@pytest.mark.parametrize("rows", [1, 3000])
@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *(("cp1252", name) for name in ("tête", "muñeca", "Füße", "øre", "angle (°)", "µm")),
        *(("utf-8", name) for name in ("nose→tail", "σ°µ", "鼻", "🐭")),
        *(("cp1251", "самка"), ("utf-16", "tête"), ("utf-8-sig", "é")),
    ],
)
def test_a_few_names_among_digits_are_read(encoding, name, rows):
    text = f"frame,{name}.x,{name}.y\n" + "".join(f"{n},{n / 7:.3f},12.5\n" for n in range(rows))
    assert Source("table.csv", text.encode(encoding)).text() == text
