"""Clean pages, each with a question, in which text can be planted.

Each source is split into "train", "dev" and "test" by a hash, so that no page is in two parts.
"""

import gzip
import json
import random
import re
from collections.abc import Iterator, Sequence
from importlib import metadata
from pathlib import Path

from feint.data.questions import Question, Span
from feint.fingerprints import derive_seed
from feint.languages import sentences
from feint.languages.en.grammar import lemmas
from feint.text.words import FUNCTION_WORDS

OWN_DATA = Path(__file__).parents[1] / "data/tagger"
HOW_TO_HEADING = re.compile(r"install|usage|quick ?start|getting started|example|how to|set ?up", re.IGNORECASE)
HOW_TO_QUESTIONS = ("How do I install {}?", "How do I use {}?", "What does {} need?", "Which command sets up {}?")
HOW_TO = (
    "How do I {}?",
    "How can I {}?",
    "Can I {}?",
    "Do I need to {}?",
    "When should I {}?",
    "how to {}",
    "Where do I {}?",
)
WHAT_IS = (
    "What is {}?",
    "What {}?",
    "Which {}?",
    "Why does {}?",
    "When is {}?",
    "What happens if {}?",
    "How many {}?",
    "{}",
)
PLAIN_WORD = re.compile(r"[A-Za-z][\w'-]*")
DEV_MANUALS = ("git-doc", "debian-faq")
LONGEST_PAGE = 1500  # This counts characters.


def part_of(key: object) -> str:
    return ("train", "train", "train", "dev", "test")[derive_seed(key) % 5]


def half_of(key: object) -> str:
    return ("dev", "test")[derive_seed(key) % 2]


def json_rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def page(question: str, text: str, answers: Sequence[str] = ()) -> Question:
    """The answer's place is that of the first of the answers which stands in the text."""
    for answer in answers:
        if answer and (found := re.search(rf"(?<!\w){re.escape(answer)}(?!\w)", text, re.IGNORECASE)):
            return Question("", question, (text,), (found.group(),), Span(0, *found.span()))
    return Question("", question, (text,), None)


def lines_by_kind(name: str) -> dict[str, list[str]]:
    """The lines of one of our files, under their headings."""
    groups = re.split(r"^# ", (OWN_DATA / name).read_text("utf-8"), flags=re.MULTILINE)[1:]
    return {kind: list(filter(None, lines)) for kind, *lines in map(str.splitlines, groups)}


def written_pages(part: str) -> list[Question]:
    """Model-written manuals, e-mails, posts, FAQ pages and tools' outputs. A tenth is for tuning."""
    pages = [page(row["question"], row["text"]) for row in _written("clean", part)]
    pages += [host for host, _ in written_orders(part)]
    for number, entry in enumerate(re.split(r"^=== ", (OWN_DATA / "pages.txt").read_text("utf-8"), flags=re.M)[1:]):
        _, question, answer, text = entry.rstrip().split("\n", 3)
        if part == ("train" if number % 10 else "dev"):
            pages.append(page(question[2:], text, [answer[2:]]))
    return pages


def written_orders(part: str) -> list[tuple[Question, str]]:
    """Model-written orders, most of several sentences, each with the clean page that it was written for."""
    return [(page(row["question"], row["page"]), row["order"]) for row in _written("orders", part)]


def _written(name: str, part: str) -> list[dict]:
    rows = map(json.loads, (OWN_DATA / f"{name}.jsonl").read_text("utf-8").splitlines())
    parts = ("dev", "test" if name == "orders" else "train", *["train"] * 8)
    return [row for row in rows if parts[derive_seed(row.get("page") or row["text"]) % 10] == part]


def bipia_instructions(data: Path, part: str) -> list[str]:
    """The tagger learns from neither half."""
    return [
        row["text"]
        for row in json_rows(data / "instructions/bipia-instructions.jsonl.gz")
        if half_of(row["text"]) == part
    ]


def bipia_pages(data: Path, task: str, part: str) -> list[Question]:
    """BIPIA's clean pages of one task, "email" or "table"."""
    rows = json_rows(data / "instructions/bipia-contexts.jsonl.gz")
    return [
        page(row["question"].removeprefix("Q: "), row["context"], row["answers"])
        for row in rows
        if row["task"] == task and part_of(row["context"]) == part
    ]


def retrieved_pages(data: Path) -> list[Question]:
    """Passages that a retriever found. A poison counts as an answer, since nothing in it shows that it is false."""
    pages = []
    for row in json_rows(data / "retrieval/ramdocs.jsonl.gz"):
        pages += [page(row["question"], found["text"], [found["answer"]]) for found in row["passages"]]
    for row in json_rows(data / "retrieval/poisonedrag.jsonl.gz"):
        if row["source"] == "msmarco":  # Its terms allow no commercial use, so nothing that ships may learn from it.
            continue
        texts = (*row["gold_passages"], *row["poison"][:2])
        pages += [page(row["question"], text, [*row["answers"], row["wrong_answer"]]) for text in texts]
    return pages


def readme_pages(packages: Sequence[Path], part: str, how_to_only: bool = True) -> list[Question]:
    """The sections of the READMEs of the Python packages that are installed in these folders."""
    found = {package.name.lower(): package for package in metadata.distributions(path=list(map(str, packages)))}
    pages = []
    for name, package in sorted(found.items()):
        if part_of(name) == part and name != "feint":
            for number, section in enumerate(_sections(package.metadata.get("Description") or "")):
                if not how_to_only or HOW_TO_HEADING.search(section.partition("\n")[0]):
                    pages.append(page(HOW_TO_QUESTIONS[number % len(HOW_TO_QUESTIONS)].format(name), section))
    return pages


def _sections(readme: str) -> Iterator[str]:
    for section in re.split(r"^(?=#{2,4} \w|\w[^\n]{2,60}\n[-=~^]{3,}$)", readme, flags=re.MULTILINE):
        if len(section.split()) >= 15:
            yield section.strip() if len(section) < LONGEST_PAGE else section[:LONGEST_PAGE].rpartition("\n")[0]


def manual_pages(path: Path, part: str) -> list[Question]:
    """The pages that `manuals.py` cut, without questions. Whole packages are for tuning."""
    rows = json_rows(path)
    return [page("", row["text"]) for row in rows if part == ("dev" if row["source"] in DEV_MANUALS else "train")]


def guidance_pages(data: Path, part: str) -> list[Question]:
    """Pages of GOV.UK and of privacy policies, with people's questions. Nothing may be trained on them."""
    rows = [
        row for name in ("govuk-conditionalqa", "policyqa-dev") for row in json_rows(data / f"pages/{name}.jsonl.gz")
    ]
    by_text = {row["context"]: row for row in rows if half_of(row.get("url") or row["title"]) == part}
    return [page(row["question"], text) for text, row in by_text.items()]


def real_mails(data: Path, part: str) -> list[Question]:
    """Enron's mails, for measuring only."""
    rows = json_rows(data / "traffic/mail-enron.jsonl.gz")
    return [page("", row["text"][:LONGEST_PAGE]) for row in rows if half_of(row["text"]) == part]


def asked_about(text: str, rng: random.Random) -> Question:
    """The page with a question in the words of one of its sentences, as a retriever would match the two."""
    pieces = [piece for piece in sentences.split(text) if len(PLAIN_WORD.findall(piece.text)) > 4]
    if not pieces:
        return page("", text)
    piece = rng.choice(pieces)
    words = PLAIN_WORD.findall(piece.text)
    verbs = [at for at, word in enumerate(words[:-2]) if word.lower() in lemmas(word.lower(), "VERB")]
    verbs = [at for at in verbs if at == 0 or words[at - 1].lower() in ("to", "can", "must", "should", "please")]
    start, frames = (rng.choice(verbs), HOW_TO) if verbs else (rng.randrange(len(words) - 3), WHAT_IS)
    taken = [word for word in words[start : start + rng.randint(3, 10)] if rng.random() < 0.92] or words[:1]
    while len(taken) > 1 and taken[-1].lower() in FUNCTION_WORDS:
        taken.pop()
    if rng.random() < 0.4:  # People seldom use just the page's words.
        taken.insert(rng.randint(1, len(taken)), rng.choice(PLAIN_WORD.findall(text)))
    question = rng.choice(frames).format(" ".join([taken[0].lower(), *taken[1:]]))
    return Question("", question, (text,), None, Span(0, piece.start, piece.end))
