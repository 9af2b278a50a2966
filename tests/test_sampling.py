"""A long file's sample holds the rows that reading it whole would give, under the same numbers."""

import json

import pytest

from feint.data import splits
from feint.data.examples import read_data, read_table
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


def lines_with(lines, changes):
    return "".join(changes.get(number, line) for number, line in enumerate(lines))


NUMBERED = [f"where is order {number},{number % 2}\n" for number in range(600)]
TABBED = [row.replace(",", "\t") for row in NUMBERED]
FLAWED = {
    "totals.csv": HEADER + "".join(NUMBERED) + "Total,300\n",
    "subtotals.csv": HEADER + lines_with(NUMBERED, {50: "Subtotal,25\n", 599: "Sum:,300\n"}),
    "total as a text.csv": HEADER + lines_with(NUMBERED, {598: "total,1\n"}),
    "units.csv": "id,text,label\n,(words),(class)\n" + "".join(f"r{n},{row}" for n, row in enumerate(NUMBERED)),
    "ids.csv": "id,text,label\n" + "".join(f"r{number},{row}" for number, row in enumerate(NUMBERED)),
    "wide spaces.csv": HEADER + lines_with(NUMBERED, {50: "\u3000,\xa0\n"}),
    "one column.csv": "message\n" + lines_with([row.replace(",", " ") for row in ROWS], {50: "message\n"}),
    "stray quotes.tsv": "text\tlabel\n" + lines_with(TABBED, {50: '"great\t1\n', 60: 'it is 15"\t0\n'}),
}


@pytest.mark.parametrize("name", FLAWED)
def test_a_row_that_is_not_drawn_counts_as_it_does_in_the_whole_file(tmp_path, monkeypatch, name):
    monkeypatch.setattr(splits, "SAMPLED_ROWS", 20)
    (tmp_path / name).write_text(FLAWED[name], "utf-8")
    whole, sample = read_table(tmp_path / name, DataOptions()), splits.read_sample(tmp_path / name, DataOptions())
    assert sample.rows_in_file == len(whole.rows)
    assert len(sample.rows) >= 18
    assert sample.rows == [whole.rows[whole.ids.index(row_id)] for row_id in sample.ids]


def test_a_warning_names_the_line_of_the_file(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(splits, "SAMPLED_ROWS", 20)
    (tmp_path / "a.csv").write_text(FLAWED["totals.csv"])
    splits.read_sample(tmp_path / "a.csv", DataOptions())
    (warning,) = [line for line in capsys.readouterr().err.splitlines() if "left out" in line]
    assert "a.csv, line 602: left out" in warning


def test_lines_with_several_questions_are_read_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(splits, "SAMPLED_ROWS", 20)
    passage = {"context": "Ada won in 1850.", "qas": [{"question": "Who won?"}, {"question": "When?"}]}
    (tmp_path / "a.jsonl").write_text((json.dumps(passage) + "\n") * 100)
    assert len(read_data(splits.read_sample(tmp_path / "a.jsonl", DataOptions())).questions) == 200
