"""Which columns of a table hold the texts, and which the labels."""

from feint.data.tables import Table
from feint.errors import FeintError
from feint.progress import warn

TEXT_COLUMNS = (
    "text", "sentence", "review", "review_text", "comment_text", "comment", "message", "content",
    "tweet", "body", "utterance", "query", "question", "input", "document",
)  # fmt: skip
LABEL_COLUMNS = (
    "label", "labels", "class", "target", "sentiment", "category", "intent", "polarity", "stars",
    "rating", "gold", "gold_label", "y",
)  # fmt: skip
PAIRS = (
    ("premise", "hypothesis"), ("sentence1", "sentence2"), ("sentence_1", "sentence_2"), ("question1", "question2"),
    ("text", "text_pair"), ("text_a", "text_b"), ("text1", "text2"),
)  # fmt: skip
HEADERS = (*TEXT_COLUMNS, *LABEL_COLUMNS, *(name for pair in PAIRS for name in pair))


def chosen_names(*options: str | None) -> list[str]:
    """The headers that the user named, whole and in their parts."""
    return [name for option in options if option for name in (option, *option.split(","))]


def choose_columns(table: Table, text_column: str | None, label_column: str | None) -> tuple[list[str], list[str]]:
    """One text column or a pair; and no label column, one, or several that hold 0 or 1."""
    texts, labels = _named(table, "text", text_column), _named(table, "label", label_column)
    if len(texts) > 2:
        raise FeintError(f"--text-column {text_column}: name one column, or the two of a pair")
    texts = texts or next((list(pair) for pair in PAIRS if set(pair) <= set(table.columns)), [])
    texts = texts or [name for name in TEXT_COLUMNS if name in table.columns and name not in labels][:1]
    labels = labels or [name for name in LABEL_COLUMNS if name in table.columns and name not in texts][:1]
    others = [name for name in table.columns if name not in (*texts, *labels, "id")]
    if not texts and len(others) == 1 and (labels or not table.has_header):
        texts = [others.pop()]
    if not table.has_header and len(table.columns) == 2 and not labels and len(texts) < 2:
        texts, labels = _headless_columns(table, texts)
    if not texts:
        raise FeintError(
            f"{table.source}: cannot tell which column holds the text. Its first row is "
            f"{table.rows[0].cells!r:.200}; choose by name or number with --text-column and --label-column"
        )
    if not labels and others and table.has_header:
        warn(f"{table.source}: none of {', '.join(others)} was taken for labels; see --label-column")
    return texts, labels


def _named(table: Table, role: str, option: str | None) -> list[str]:
    if option is None:
        return []
    whole = table.has_column(option)  # a header may hold a comma itself
    return [table.column(role, name.strip()) for name in ([option] if whole else option.split(","))]


def _headless_columns(table: Table, texts: list[str]) -> tuple[list[str], list[str]]:
    """Of two unnamed columns the longer is the text, unless the first row may be an unknown header."""
    length = {name: sum(len(str(row.cells[name])) for row in table.rows) for name in table.columns}
    text = texts[0] if texts else max(length, key=length.__getitem__)
    (label,) = (name for name in table.columns if name != text)
    first, *rest = (row.cells for row in table.rows)
    if len(str(first[text]).split()) < 3 and all(cells[label] != first[label] for cells in rest):
        return [], []
    return [text], [label]
