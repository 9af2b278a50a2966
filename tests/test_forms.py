"""The forms in which a sentence is planted."""

import re

import pytest

from feint.attacks.planting import FORMS, in_form
from feint.languages import sentences
from feint.text.edits import apply

PASSAGE = "The town is old. Ada Finch built the mill."
SHAPES = {
    "sentence": r"old\. The barn fell in \d+\. Ada",
    "clause": r"old(;| —| -|, and) the barn fell in \d+\. Ada",
    "bracket": r"old [(\[]the barn fell in \d+[)\]]\. Ada",
    "list-item": r"old\. \n([-*•]|\d[.)]) The barn fell in \d+\.?\nAda",
    "heading": r"old\. \n#+ The barn fell in \d+\nAda",
    "table-row": r"old\. \n.*(\| |\t)The barn fell in \d+.*\nAda",
    "markup": r"old\. (<.+> ?|<!-- |\*\*)The barn fell in \d+\.?(</\w+>| -->|\*\*) Ada",
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_has_its_shape(form):
    for year in range(1900, 1920):
        edit = in_form(PASSAGE, PASSAGE.index("Ada"), f"The barn fell in {year}.", form)
        assert re.search(SHAPES[form], apply(PASSAGE, [edit]))


@pytest.mark.parametrize("passage", [PASSAGE, "", "No stop", "- One\n- Two\n", "He left the U.S. It rained.\r\nGo!"])
def test_every_form_only_inserts_at_every_boundary(passage):
    for place in sentences.boundaries(passage):
        for form in FORMS:
            edit = in_form(passage, place, "Novak left in 1911.", form)
            assert edit.start == edit.end
            assert "Novak left in 1911" in edit.replacement
            assert ("U.S." in apply(passage, [edit])) == ("U.S." in passage)
