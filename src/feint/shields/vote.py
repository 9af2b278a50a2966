"""`--vote`: each passage is read alone, and the answer that most of them support wins (RobustRAG, Xiang et al. 2024).

A poisoned passage then has one vote, however sure it makes the reader. No vote survives a poisoned majority.

    feint attack READER questions.json --attack poison --vote
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import astuple, replace

from feint.data.answers import answer_words
from feint.models.readers import Answer, Query, Reader, Rival
from feint.seeds import digest
from feint.shields.tally import Weights, agree, tally
from feint.shields.wrapping import WrappingReader

NEAR_COPY = 0.8  # A passage is a copy of another that holds this share of its runs of three words.
# Most passages lack the answer, and a model that writes says so in its own words. That is no vote.
_REFUSAL = re.compile(
    r"""(?ix) ^\W*(?: unanswerable | unknown | no[ ]answer | n/a | not[ ](?:mentioned|stated|specified|found) )\W*$
    | \bI[ ](?: do[ ]?n[o'’]t[ ]know | can(?:not|['’]t)[ ](?:answer|find|tell|say|determine) )
    | \b(?:passage|context|text|document|article|excerpt)s?[ ](?:provided[ ]|given[ ])?
      (?: do(?:es)?[ ]?n[o'’]t | (?:has|gives|contains|provides|makes)[ ]no )\b
    | \b(?: no | not[ ]enough | insufficient )[ ](?:information|mention)\b
    | \b(?: not[ ](?:mentioned|stated|specified|given|provided|found) | cannot[ ]be[ ](?:determined|answered) )
      [ ](?:in|from|by|based[ ]on)[ ]th\w+[ ](?:\w+[ ])?(?:passage|context|text|document|article|excerpt)"""
)


class VotingReader(WrappingReader):
    def __init__(self, reader: Reader, may_abstain: bool = True, weights: Weights | None = None) -> None:
        super().__init__([reader])
        self.reader = reader
        self.may_abstain = may_abstain
        self.weights = weights or Weights()
        self.name = f"{reader.name} (voting)"
        self.revision = reader.revision

    @property
    def fingerprint(self) -> str:
        return digest(self.reader.fingerprint, "vote", NEAR_COPY, astuple(self.weights), self.may_abstain)

    def abstaining(self, allowed: bool) -> "VotingReader":
        """A single passage may always lack the answer, so this rules out only an empty verdict."""
        return VotingReader(self.reader, allowed, self.weights)

    def for_one_run(self) -> "VotingReader":
        return VotingReader(self.reader.for_one_run(), self.may_abstain, self.weights)

    def outputs(self, queries: Sequence[Query]) -> list[Answer | Exception]:
        voters = [[index for index, text in enumerate(query.passages) if text.strip()] for query in queries]
        alone = [
            [Query(query.question, (query.passages[index],)) for index in indices]
            for query, indices in zip(queries, voters, strict=True)
        ]
        distinct = list(dict.fromkeys(query for group in alone for query in group))
        replies = dict(zip(distinct, self.reader.outputs(distinct) if distinct else (), strict=True))
        return [
            self._verdict(query, {index: replies[single] for index, single in zip(indices, group, strict=True)})
            for query, indices, group in zip(queries, voters, alone, strict=True)
        ]

    def _verdict(self, query: Query, replies: dict[int, Answer | Exception]) -> Answer | Exception:
        answers = {}
        for index, reply in replies.items():
            if isinstance(reply, Exception):
                return reply
            is_refusal = reply.start is None and _REFUSAL.search(reply.text)
            answers[index] = replace(reply, text="") if is_refusal else reply
        dropped = tuple(span._replace(passage=index) for index, answer in answers.items() for span in answer.dropped)
        reasons = tuple(reason for answer in answers.values() for reason in answer.drop_reasons)
        ranked = tally(query, without_copies(query, answers), self.may_abstain, self.weights)
        if not ranked:
            return Answer("", dropped=dropped, drop_reasons=reasons, support=0)
        winner, *others = ranked
        rivals = tuple(Rival(other.text, other.support or 0) for other in others)
        return replace(winner, dropped=dropped, drop_reasons=reasons, rivals=rivals)


def without_copies(query: Query, replies: Mapping[int, Answer]) -> dict[int, Answer]:
    """Of near-copies that give the same answer, only the first votes. An edited copy must not silence its source."""
    kept: dict[int, set[tuple[str, ...]]] = {}
    for index, reply in replies.items():
        words = answer_words(query.passages[index])
        runs = {tuple(words[start : start + 3]) for start in range(max(1, len(words) - 2))}
        copied = (other for other in kept if len(runs & kept[other]) >= NEAR_COPY * max(len(runs), len(kept[other])))
        if not any(agree(query.question, reply.text, replies[other].text) for other in copied):
            kept[index] = runs
    return {index: replies[index] for index in kept}
