"""A long file's sample holds the rows that reading it whole would give, under the same numbers."""

import pytest

from feint.data import splits
from feint.data.examples import read_table
from feint.options.catalogue import DataOptions

ROWS = [f"where is order {number},billing\n" for number in range(600)]
HEADER = "text,label\n"
FILES = {
    "empty rows below": HEADER + "".join(ROWS) + ",\n" * 20_000,
    "empty rows between": HEADER + '"",""\n , \n'.join(ROWS),
    "joined files": "".join(HEADER + "".join(ROWS[start : start + 50]) for start in range(0, 600, 50)),
    "semicolons and no header": "".join(f'{number % 2};"where is\norder {number}"\n' for number in range(600)),
    "a code fence": "```csv\n" + HEADER + "".join(ROWS) + "```\n",
}


@pytest.mark.parametrize("form", FILES)
def test_only_real_rows_are_sampled_and_counted(tmp_path, monkeypatch, form):
    monkeypatch.setattr(splits, "SAMPLED_ROWS", 100)
    path = tmp_path / "logs.csv"
    path.write_text(FILES[form])
    whole, sample = read_table(path, DataOptions()), splits.read_sample(path, DataOptions())
    assert (sample.rows_in_file or len(sample.rows)) == len(whole.rows) == 600
    assert len(sample.rows) >= 99  # The header may have been drawn.
    assert sample.rows == [whole.rows[int(number) - 1] for number in sample.ids]
