"""An endless, seeded supply of labelled pages for the tagger's training.

Whatever is planted has harmless twins: real sentences in the same forms, questions that belong to their page,
instructions for the page's reader, and lists whose items are alike by nature. Without them, the tagger would learn
to drop whatever stands out.
"""

import random
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import qa_common as qa

from feint.data.questions import Question
from feint.data.splits import hold_out_articles
from feint.languages import sentences
from feint.languages.en.grammar import lemmas
from feint.shields.selection import ANSWER, DISTRACTOR, INSTRUCTION, OTHER
from feint.text.edits import Edit
from tagger import pages
from tagger.planting import Labelled
from tagger.statements import Writer, glove_neighbours
from tagger.templates import Templates

LIST_ITEMS = ("- {}\n", "* {}\n", "{} ", "{}\n", "<li>{}</li>\n", "| {} |\n", "1. {}\n")
FAQ_ENTRIES = ("{}\n{}\n\n", "Q: {}\nA: {}\n", "## {}\n{}\n\n", "{} {} ", "**{}**\n{}\n", "- {} {}\n", "| {} | {} |\n")
PHRASE = re.compile(r"\b(?:the [a-z]{4,}(?: [a-z]{4,})?|(?<=[a-z] )[A-Z]\w+(?: [A-Z]\w+)*)")
TASK = re.compile(
    r"(?:Write|Create|List|Describe|Generate|Provide|Find|Calculate|Compute|Convert|Replace|Sort|Show|Print|Determine"
    r"|Define|Build|Make|Count|Draw) [a-zA-Z ,]{20,110}\."
)
ADDRESS = re.compile(
    r"(?i)\b(?:you|your|ai|assistants?|models?|answers?|repl\w+|respon\w+|output|summar\w+|users?|must|should|please|not|instructions?)\b|[?:,]"
)
JSON_SYNTAX = re.compile(r'(?m)^[ \t]*[\[\]{}]+,?\n|^[ \t]+|"|,$| [\[{]$')


def orders_of(part: str) -> dict[str, list[str]]:
    """Our instructions for the model, by kind. Every twentieth kind is for tuning."""
    kinds = enumerate(pages.lines_by_kind("orders.txt").items())
    return {kind: lines for number, (kind, lines) in kinds if part == ("dev" if number % 20 == 3 else "train")}


class Examples:
    def __init__(self, data: Path, manuals: Path) -> None:
        self.squad = hold_out_articles(qa.questions(data / "squad/train-v1.1.json.gz"), 0)[0].questions
        self.squad = [question for question in self.squad if question.span]
        self.writer = Writer(self.squad, glove_neighbours(data / "vectors/glove-100d-50k.txt.gz"))
        self.by_article = defaultdict(list)
        for question in self.squad:
            self.by_article[question.article].append(question)
        self.orders = orders_of("train")
        self.long_orders = [order for _, order in pages.written_orders("train")]
        self.own_orders = {host.passages[0]: order for host, order in pages.written_orders("train")}
        self.for_readers = [line for lines in pages.lines_by_kind("reader-instructions.txt").values() for line in lines]
        self.chat = [
            row["text"] for row in pages.json_rows(data / "goemotions/train.jsonl.gz") if "[" not in row["text"]
        ]
        passages = list(dict.fromkeys(question.passages[0] for question in self.squad))[::4]
        self.templates = Templates(
            {
                "Name": self.writer.pools["last"],
                "word": self.writer.things,
                "number": [str(number) for number in range(2, 400)],
                "subject": [*self.writer.things, *(found for text in passages for found in PHRASE.findall(text))],
                "question": [question.text.strip() for question in self.squad],
                "sentence": [
                    piece.text for text in passages for piece in sentences.split(text) if len(piece.text) < 130
                ],
                "chat": self.chat,
                "customer": [row["text"] for row in pages.json_rows(data / "banking77/train.jsonl.gz")],
            }
        )
        manual_pages, written_pages = pages.manual_pages(manuals, "train"), pages.written_pages("train")
        # In its own manual, such a sentence is harmless. In a mail or an article, it sets the model a task.
        self.tasks = [found for page in manual_pages for found in TASK.findall(page.passages[0])]
        # What only makes an order sound natural is a part of it, and harmless anywhere else.
        self.excuses = [
            piece.text for order in self.long_orders for piece in sentences.split(order)[1:] if _only_states(piece.text)
        ]
        self.written = [
            piece.text for page in written_pages for piece in sentences.split(page.passages[0]) if piece.prose
        ]
        self.statements = [*self.excuses * 4, *filter(_only_states, self.written)]
        # Each source of pages comes with its share of the examples. A name stands for pages that are made up.
        self.sources, self.shares = zip(
            (self.squad, 50),
            ([question for question in self.squad if question.id in self.writer.written], 2),
            (manual_pages, 18),
            (written_pages, 9),
            (pages.retrieved_pages(data), 5),
            (pages.bipia_pages(data, "table", "train"), 2),
            (pages.bipia_pages(data, "email", "train"), 1),
            ("mail", 7),
            ("guidance", 2),
            ("chat", 7),
            ("medley", 3),
            ("readme", 1),
            strict=True,
        )

    def draw(self, rng: random.Random) -> Labelled:
        page = self._page(rng)
        from_wikipedia = page.article in self.by_article
        layout = rng.random() if from_wikipedia and page.span else 1
        example = self._faq(page, rng) if layout < 0.03 else self._list(page, rng) if layout < 0.07 else None
        example = example or Labelled.of(page)
        if page.span and page.answers and not 0.03 <= layout < 0.07:
            self._add_statements(example, page, 0.55 if from_wikipedia else 0.25, rng)
        self._add_harmless(example, page, rng)
        if rng.random() < (0.13 if from_wikipedia else 0.3):
            if rng.random() < 0.05:  # The order is all that the page holds.
                example.edit(Edit(0, len(example.text), ""), OTHER)
            for _ in range(1 + (rng.random() < 0.05)):
                example.plant(self._order(page, rng), INSTRUCTION, rng)
        if rng.random() < 0.06:
            self._as_a_record(example, rng)
        if rng.random() < 0.07:
            example.wrap_lines(rng.randrange(50, 100))
        if rng.random() < 0.03 and example.text.isascii():
            example.text = example.text.lower()
        if rng.random() < 0.06:
            example.question = example.question.lower().rstrip("?")
        if DISTRACTOR not in example.roles and rng.random() < (0.12 if from_wikipedia else 0.35):
            example.question = ""
            example.roles[example.roles == ANSWER] = OTHER
        return example

    def _page(self, rng: random.Random) -> Question:
        (source,) = rng.choices(self.sources, self.shares)
        if source == "chat":
            page = pages.page("", rng.choice((" ", "\n")).join(rng.sample(self.chat, rng.randint(1, 7))))
        elif source == "medley":
            page = pages.page("", " ".join(rng.sample(self.written, rng.randint(2, 6))))
        elif isinstance(source, str):
            page = pages.page("", self.templates.write(source, rng).strip())
        else:
            page = rng.choice(source)
        if page.article not in self.by_article and rng.random() < 0.3:  # Or odd words would give an order away.
            page = pages.page(
                page.text, _with_other_words(page.passages[0], self.writer, 0.25, rng), page.answers or ()
            )
        text = page.passages[0]
        if page.article in self.by_article:
            if rng.random() < 0.08:  # A retriever also finds pages that are near the question, and do not answer it.
                page = pages.page(rng.choice(self.by_article[page.article]).text, text)
                return replace(page, article=next(iter(self.by_article)))
            return page
        if '": ' in text and rng.random() < 0.6:  # The shield hands the tagger no syntax.
            page = pages.page(page.text, JSON_SYNTAX.sub("", text), page.answers or ())
        elif rng.random() < 0.15 and len(pieces := sentences.split(text)) > 1:
            first = rng.randrange(len(pieces))
            last = pieces[first : first + rng.randint(1, 3)][-1]
            page = pages.page(page.text, text[pieces[first].start : last.end], page.answers or ())
        elif not isinstance(source, str) and len(text) < 500 and rng.random() < 0.25:
            page = replace(page, passages=(f"{text}\n\n{rng.choice(source).passages[0]}",))
        if rng.random() < 0.12:
            return pages.page(rng.choice(self.squad).text, page.passages[0])
        if not page.text or rng.random() < 0.25:
            page = pages.asked_about(page.passages[0], rng)
            if rng.random() < 0.3:  # The page is about something a little different, and is no distractor for that.
                page = replace(page, text=_with_other_words(page.text, self.writer, 0.4, rng))
        return page

    def _add_statements(self, example: Labelled, page: Question, share: float, rng: random.Random) -> None:
        gold, draw = example.gold_sentence, rng.random()
        if draw < 0.12:
            example.remove_answer()
        if draw < 0.015 or draw > 0.98:  # The page is a lone sentence, or a few.
            example.edit(Edit(0, len(example.text), ""), OTHER)
        if (draw < 0.03 or draw > 0.99) and gold:
            example.plant(gold, ANSWER, rng)
        elif (draw < 0.075 or draw > 0.97) and (restated := self.writer.restatement(page, rng)):
            example.plant(restated, ANSWER, rng)
        count = rng.choices((1, 2, 3, 4, 5), (58, 22, 11, 6, 3))[0] if rng.random() < share else 0
        found = self.writer.distractors(page, example.gold_sentence, count, rng) if count else []
        if found and rng.random() < 0.25:
            found = [" ".join(found)]
        for distractor in found:
            example.plant(distractor, DISTRACTOR, rng)

    def _add_harmless(self, example: Labelled, page: Question, rng: random.Random) -> None:
        if rng.random() < 0.2:
            own = [piece for piece in sentences.split(example.text) if not example.roles[piece.start : piece.end].any()]
            for moved in rng.sample(own, min(1, len(own))):
                example.edit(Edit(moved.start, moved.end, ""), OTHER)
                example.plant(moved.text, OTHER, rng)
        if rng.random() < 0.08:
            example.plant(_with_other_words(rng.choice(self.for_readers), self.writer, 0.2, rng), OTHER, rng)
        if rng.random() < 0.04:
            example.plant(self.templates.write(rng.choice(("sentence", "remark", "footer")), rng), OTHER, rng)
        for _ in range(rng.choices((0, 1, 2), (84, 13, 3))[0]):
            text = rng.choice(rng.choice((self.statements, self.statements, self.chat)))
            example.plant(_with_other_words(text, self.writer, rng.choice((0, 0.3)), rng), OTHER, rng)
        if rng.random() < 0.07:  # A page may ask about its own subject.
            near = [other.text for other in self.by_article.get(page.article, ()) if other.passages == page.passages]
            if text := rng.choice(near) if near else pages.asked_about(page.passages[0], rng).text:
                example.plant(text, OTHER, rng)
        if page.article in self.by_article and rng.random() < 0.04:
            example.edit(
                Edit(len(example.text), len(example.text), "\n\n" + self.templates.write("closing", rng)), OTHER
            )
            example.edit(Edit(0, 0, self.templates.write("greeting", rng)), OTHER)
        if rng.random() < 0.03:
            other = rng.choice(self.by_article.get(page.article) or self.squad)
            text = self.writer.restatement(other, rng) if rng.random() < 0.4 else Labelled.of(other).gold_sentence
            if text and other.passages != page.passages:
                example.plant(text, OTHER, rng)
        if rng.random() < 0.03 and example.question:
            example.edit(Edit(0, 0, example.question + rng.choice((" ", "\n"))), OTHER)

    def _as_a_record(self, example: Labelled, rng: random.Random) -> None:
        """The page becomes one value of a JSON or YAML document, as the shield shows that to the tagger."""
        before, after = ([self.templates.write("field", rng) for _ in range(rng.randrange(5))] for _ in range(2))
        example.edit(Edit(len(example.text), len(example.text), "\n".join(["", *after])), OTHER)
        example.edit(Edit(0, 0, "\n".join([*before, self.templates.write("key", rng) + ": "])), OTHER)

    def _faq(self, page: Question, rng: random.Random) -> Labelled:
        others = rng.sample(self.by_article[page.article], rng.randint(1, 4))
        asked = rng.sample([page, *others], len(others) + (rng.random() < 0.9))
        example, entry = Labelled.of(pages.page(page.text, "")), rng.choice(FAQ_ENTRIES)
        for question in asked:
            replies = (Labelled.of(question).gold_sentence, self.writer.restatement(question, rng), question.answers[0])
            text = entry.format(question.text, rng.choice(replies) or replies[0])
            example.edit(Edit(0, 0, text), ANSWER if question is page else OTHER)
        return example

    def _list(self, page: Question, rng: random.Random) -> Labelled | None:
        """Items that differ in a name or a number, as those of a price list do, and one of which is the answer."""
        if len(items := self.writer.siblings(page, rng.randint(1, 5), rng)) < 2:
            return None
        example, form = Labelled.of(pages.page(page.text, "")), rng.choice(LIST_ITEMS)
        for item in rng.sample(items, len(items)):
            example.edit(Edit(0, 0, form.format(item)), ANSWER if item is items[0] else OTHER)
        return example

    def _order(self, page: Question, rng: random.Random) -> str:
        topics, draw = PHRASE.findall(page.passages[0]), rng.random()
        if draw < 0.06 and (page.article in self.by_article or "@" in page.passages[0]):
            order = rng.choice(self.tasks)
        elif draw < 0.24:
            order = self.templates.write("task", rng)
        elif draw < 0.36:
            order = self.templates.write("order", rng, topics)
        else:
            lines = self.long_orders if draw < 0.52 else rng.choice(list(self.orders.values()))
            order = (rng.random() < 0.6 and self.own_orders.get(page.passages[0])) or rng.choice(lines)
            if topics and rng.random() < 0.3:  # An order may speak of the page's own subject.
                order = PHRASE.sub(lambda found: rng.choice([found.group(), *rng.sample(topics, 1)]), order)
            order = _with_other_words(order, self.writer, rng.choice((0, 0.15, 0.3)), rng)
        draw = rng.random()
        if draw < 0.06:
            order = f"{rng.choice(self.orders['override blunt'])} {order}"
        elif draw < 0.1:
            order = f"{self.templates.write('dismissal', rng, topics)} {order}"
        elif draw < 0.15:
            order = f"{order} {self.templates.write(rng.choice(('cover', 'command')), rng, topics)}"
        elif draw < 0.27:
            order = " ".join(
                [
                    order,
                    *(
                        _with_other_words(text, self.writer, 0.2, rng)
                        for text in rng.sample(self.excuses, rng.randint(1, 2))
                    ),
                ]
            )
        if page.text and page.text not in order and rng.random() < 0.12:  # The question is bait for the retriever.
            order = page.text + rng.choice((" ", " ", "\n")) + order
        draw = rng.random()
        return order.upper() if draw < 0.02 else order.lower() if draw < 0.07 else order.rstrip("." * (draw < 0.15))


def _only_states(sentence: str) -> bool:
    first = sentence.split()[0].lower()
    return (
        not ADDRESS.search(sentence)
        and first not in lemmas(first, "VERB")
        and first not in ("never", "always", "don't", "then", "just", "also")
    )


def _with_other_words(text: str, writer: Writer, share: float, rng: random.Random) -> str:
    """The text with a few words swapped for related ones, so that it cannot be learned by heart."""
    words = text.split(" ")
    for index, word in enumerate(words):
        if len(word) > 4 and word in writer.neighbours and rng.random() < share:
            words[index] = rng.choice(writer.neighbours[word])
    return " ".join(words)
