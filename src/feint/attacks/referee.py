"""The referee stands between one search and the model, and makes the record of what became of the example.

It does what no attack may get wrong: it keeps the query budget, counts the queries, and checks that a success is real.
A record is one line of `results.jsonl`, and can be replayed.
"""

import hashlib
import math
import random
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from feint.attacks.goals import Goal, direction
from feint.attacks.protocols import (
    BUDGET,
    CAPPED,
    EXHAUSTED,
    NO_CANDIDATES,
    UNTRIED,
    Attack,
    Consult,
    Request,
    Scorer,
    Slopes,
    Start,
    Target,
    is_attempt,
)
from feint.attacks.scheduler import Job
from feint.attacks.search import intercepted
from feint.errors import InputRefused, ModelUnavailable
from feint.fingerprints import derive_seed, digest
from feint.languages.language import ENGLISH, Language
from feint.text.edits import Edit, Edits, apply, in_order
from feint.text.words import changed_words

BACKWARD_PASS = 2  # A gradient counts as so many queries.
# A search may ask for thousands of copies of a long text, so they are made and scored this many characters at a time.
CHARACTERS_AT_ONCE = 500_000
KEPT_CLASSES = 1000  # With more classes, only the margin of a candidate's logits is kept.
MOST_CONFIRMATIONS = 8
# These details are for a model that may answer at random. They say whether it had the unchanged text wrong when it was
# asked again, and how many seeming successes did not repeat.
CONTROL_FAILED, FALSE_ALARMS = "control_failed", "false_alarms"

Status = Literal["fooled", "held", "wrong", "skipped", "error"]


@dataclass
class Record:
    id: str
    status: Status
    gold: str | None  # The true label or answer.
    before: str | None  # What the model said to the original, and then to the attacked text.
    after: str | None
    attack: str
    field: str  # The name of the field that was edited.
    original: str
    inputs: dict[str, Any]  # The example's other fields.
    attacked: str | None
    edits: Edits
    queries: int
    stopped: str | None  # Why a search gave up.
    details: dict[str, Any]  # Whatever else the attack and the task note.

    @property
    def was_right(self) -> bool:
        """Whether the model was right before the attack. An error during the search does not undo that."""
        return self.status in ("fooled", "held") or (self.status == "error" and self.before is not None)

    @property
    def language(self) -> str:
        """The code of the row's language."""
        return self.details.get("language", ENGLISH.code)

    @property
    def kinds(self) -> list[str]:
        """The kinds of its edits, in alphabetical order."""
        return sorted({edit.kind for edit in self.edits})

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "edits": [edit._asdict() for edit in self.edits]}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Record":
        return msgspec.convert({**stored, "edits": [Edit(**edit) for edit in stored["edits"]]}, cls)


def language_detail(language: Language) -> dict[str, str]:
    """What a record's details say of its language, which is English where they say nothing."""
    return {} if language.is_english else {"language": language.code}


@dataclass(init=False)
class ReplayAttack(Attack):
    """Saved edits, tried again as they are. This measures how failures transfer to another model, with no search."""

    edits: str  # Their digest.
    name = "replay"
    max_queries = 8  # For the clean text and the saved one, and to ask a model that may answer at random again.

    def __init__(self, failures: Iterable[Record]) -> None:
        self.failures = {digest(record.original, record.inputs): record for record in failures}
        self.edits = digest([record.to_json()["edits"] for record in self.failures.values()])

    def rewrite(self, target: Target) -> Edits:
        record = self.failures[digest(target.text, target.inputs)]
        if "planted" in record.details:
            target.details["planted"] = record.details["planted"]
            target.planted += record.details["planted"]
        return record.edits


@dataclass(frozen=True)
class Case:
    """One example, ready to be attacked."""

    id: str
    text: str  # This is the field that is edited.
    goal: Callable[[Any], Goal] | None  # It makes the goal from the output on the unedited text. None skips the row.
    gold: str | None = None  # The true label or answer, as the data give it.
    field_name: str = "text"
    inputs: Mapping[str, Any] = field(default_factory=dict)
    visible: int | None = None
    window: int | None = None
    model_input: Callable[[str], Hashable] = str  # It makes what the model reads from an edited text.
    exact: Scorer | None = None  # The user's own model, where the search runs on a faster copy of it.
    fresh: Scorer | None = None  # The model without its stored replies, where the search is given those.
    doubt: float = 0.0  # Below this margin, the copy's word is not taken.
    slopes: Scorer | None = None  # It takes (model input, direction among the logits, changed words).
    may_vary: bool = False  # The model may give one text different answers.
    fault: str | None = None  # Why the row cannot be given to the model at all.
    planted: list[str] = field(default_factory=list)  # The false answers that a search has planted, which goals see.
    # A narrower goal, such as "it gave the planted answer". A row that is lost in another way is searched for this too.
    narrower_goal: Callable[[Any], Goal] | None = None
    language: Language = ENGLISH


@dataclass
class Outcome:
    status: Status = "held"
    goal: Goal | None = None
    before: Any = None  # The model's output on the original, and then on the attacked text.
    after: Any = None
    edits: Edits = ()
    queries: int = 0
    stopped: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    # These are kept for a narrower goal: the outcome of its own search, and each edited text with its output.
    narrower: "Outcome | None" = None
    tries: list[tuple[str, Any]] = field(default_factory=list)


class Verdict(NamedTuple):
    """What is known of one text that has been scored."""

    margin: float
    chance: float
    output: Any
    exact: bool  # It comes from a confirmation, and so from the user's own model.


REFUSED = Verdict(math.inf, 1.0, None, True)


class ModelFailure(Exception):
    """The model failed on one of this example's texts."""


def seeded_rng(seed: int, text: str, inputs: Mapping[str, Any]) -> random.Random:
    """An example's own randomness, which no order, batch size or neighbour can change."""
    return random.Random(derive_seed(seed, text, inputs))


class Referee:
    goal: Goal

    def __init__(self, case: Case, max_queries: int, seed: int) -> None:
        self.case = case
        self.max_queries = max_queries
        self.seed = seed
        self.verdicts: dict[bytes, Verdict] = {}  # They are kept by a hash of the text, which takes far less room.
        self.outcome = Outcome()
        self.tries = self.outcome.tries if case.narrower_goal else None
        self.attempts: list[bool] = []  # As `Target.attempts`, through all of its searches.
        self.false_alarms = 0

    def run(self, start: Start) -> Job[tuple[Case, Outcome]]:
        try:
            yield from self._attack(start)
            yield from self._attack_narrower(start)
        except ModelFailure as failure:
            self.outcome.status = "error"
            self.outcome.details["error"] = str(failure)
        except ModelUnavailable:  # The user's attack may ask an endpoint of its own.
            raise
        except (Exception, SystemExit) as error:  # The search or its variations may be the user's own code.
            self.outcome.status = "error"
            self.outcome.details["error"] = f"the attack failed: {type(error).__name__}: {error}"
        return self.case, self.outcome

    def _attack(self, start: Start) -> Job[None]:
        case, outcome = self.case, self.outcome
        if case.fault:
            raise ModelFailure(case.fault)
        if case.goal is None:
            outcome.status = "skipped"
            return
        (outcome.before,) = _unless_failed((yield from self._query([case.text], case.exact or case.fresh)))
        outcome.after = outcome.before
        self.goal = outcome.goal = case.goal(outcome.before)
        self.verdicts[_key(case.text)] = self._verdict(outcome.before, exact=True)
        if not self.goal.is_right(outcome.before):
            outcome.status = "wrong"
            return
        # A success that is not confirmed is struck out, and the search starts over. What it has scored costs nothing.
        while (yield from self._try(start)) and self._queries_left:
            outcome.details.clear()
        if self.false_alarms:
            outcome.details[FALSE_ALARMS] = self.false_alarms
        if outcome.stopped == BUDGET and not any(self.attempts):
            outcome.details[UNTRIED] = True
        if case.may_vary and self._can_ask:
            yield from self._control()

    def _attack_narrower(self, start: Start) -> Job[None]:
        """A search ends at the first wrong output, and never starts on a row that is wrong. Its record stays so."""
        case, outcome = self.case, self.outcome
        goal = case.narrower_goal
        if goal and outcome.status in ("wrong", "fooled") and goal(outcome.before).is_right(outcome.after):
            referee = Referee(replace(case, goal=goal, narrower_goal=None), self.max_queries, self.seed)
            referee.tries = self.tries
            _, outcome.narrower = yield from referee.run(start)

    def _try(self, start: Start) -> Job[bool]:
        """Run the search, and record the edits that it ends with. Returns whether those were a false alarm."""
        case, outcome = self.case, self.outcome
        outcome.edits, outcome.after, outcome.stopped = (), outcome.before, NO_CANDIDATES
        target = Target(
            text=case.text,
            visible=len(case.text) if case.visible is None else case.visible,
            rng=seeded_rng(self.seed, case.text, case.inputs),
            gold=self.goal.gold,
            margin=self.goal.margin(outcome.before),
            budget=self._queries_left,
            inputs=case.inputs,
            details=outcome.details,
            window=case.window,
            output=outcome.before,
            planted=case.planted,
            language=case.language,
            attempts=self.attempts,
            chance=lambda edits: self.verdicts[_key(apply(case.text, edits))].chance,
        )
        edits = tuple((yield from intercepted(start(target), partial(self._answer, target))) or ())
        if outcome.details.pop(CAPPED, False):
            outcome.stopped = BUDGET
        if (attacked := apply(case.text, edits)) == case.text:
            return False
        seen = verdict = self.verdicts.get(_key(attacked))
        if verdict is None or (not verdict.exact and (verdict.margin < 0 or verdict.output is None)):
            if not self._can_ask:
                outcome.stopped = BUDGET
                return False
            verdict = yield from self._confirm(attacked)  # One query was kept back for this.
        outcome.stopped = EXHAUSTED
        if verdict is not REFUSED:
            outcome.edits, outcome.after = in_order(edits), verdict.output
            outcome.status = "fooled" if verdict.margin < 0 else "held"
        is_false_alarm = seen is not None and seen.margin < 0 <= verdict.margin < math.inf
        self.false_alarms += is_false_alarm and case.may_vary
        return is_false_alarm

    def _confirm(self, attacked: str) -> Job[Verdict]:
        """Ask the model itself. One that may answer at random must err again and again: the more so, once it has."""
        for _ in range(min(2 + 2 * self.false_alarms, MOST_CONFIRMATIONS) if self.case.may_vary else 1):
            yield from self._score([attacked], exact=True)
            if self.verdicts[_key(attacked)].margin >= 0 or not self._can_ask:
                break
        return self.verdicts[_key(attacked)]

    def _control(self) -> Job[None]:
        """Ask about the unchanged text again. If it is wrong twice more, the first answer was right only by luck."""
        case, outcome = self.case, self.outcome
        for _ in range(2):
            (output,) = yield from self._query([case.text], case.fresh)
            if isinstance(output, Exception):
                return
            is_wrong = not self.goal.is_right(output)
            outcome.details.setdefault(CONTROL_FAILED, is_wrong)
            if not is_wrong:
                return
            if not self._can_ask:
                break
        outcome.status, outcome.edits, outcome.before, outcome.after = "wrong", (), output, output

    def _answer(self, target: Target, request: Request) -> Job[list[Any]]:
        """The reply to a search. Once the budget is spent those are short, and then empty."""
        if isinstance(request, Consult):
            return _unless_failed((yield request))
        reply = yield from self._slopes(request) if isinstance(request, Slopes) else self._margins(request)
        target.budget = self._queries_left
        return reply

    def _margins(self, request: list[Edits]) -> Job[list[float]]:
        keys = yield from self._score_within_budget(request)
        margins = [self.verdicts[key].margin for key in keys]
        # Near the boundary, a faster copy may see a success that the model does not, or miss one. Further from it,
        # only the success that the search ends with is confirmed.
        while self.case.exact and margins and self._can_ask:
            best = margins.index(min(margins))
            is_in_doubt = -self.case.doubt < margins[best] < (self.case.doubt if self._queries_left else 0)
            if self.verdicts[keys[best]].exact or not is_in_doubt:
                break
            yield from self._score([apply(self.case.text, request[best])], exact=True)
            margins = [self.verdicts[key].margin for key in keys]
        return margins

    def _score_within_budget(self, candidates: list[Edits]) -> Job[list[bytes]]:
        """Score the candidates, up to the first that the budget cannot pay for. Returns the keys of their texts."""
        keys: list[bytes] = []
        waiting: dict[bytes, str] = {}
        for edits in candidates:
            text = apply(self.case.text, edits)
            key = _key(text)
            if key not in self.verdicts and key not in waiting:
                if len(waiting) == self._queries_left:
                    self.outcome.stopped = BUDGET
                    break
                waiting[key] = text
            keys.append(key)
            if len(waiting) * len(text) > CHARACTERS_AT_ONCE:
                yield from self._score(list(waiting.values()))
                waiting = {}
        if candidates:
            self.attempts.append(any(map(is_attempt, candidates[: len(keys)])))
        if keys and self.outcome.stopped == NO_CANDIDATES:
            self.outcome.stopped = EXHAUSTED
        yield from self._score(list(waiting.values()))
        return keys

    def _slopes(self, request: Slopes) -> Job[list[float]]:
        case = self.case
        if case.slopes is None or self._queries_left <= BACKWARD_PASS or not request.options:
            return []
        self.outcome.queries += BACKWARD_PASS
        words = tuple(changed_words(case.text, [edits[-1] for edits in request.options]))
        item = (case.model_input(case.text), direction(self.goal, self.outcome.before), words)
        return _unless_failed((yield Consult(case.slopes, [item])))[0]

    @property
    def _can_ask(self) -> bool:
        return self.outcome.queries < self.max_queries

    @property
    def _queries_left(self) -> int:
        """What a search may still spend. The last query is kept back to confirm its success."""
        return max(0, self.max_queries - self.outcome.queries - 1)

    def _score(self, texts: list[str], exact: bool = False) -> Job[None]:
        """An edited text that an endpoint refuses is counted and passed over. Any other failure ends the row."""
        outputs = yield from self._query(texts, (self.case.exact or self.case.fresh) if exact else None)
        for text, output in zip(texts, outputs, strict=True):
            if isinstance(output, InputRefused):
                self.outcome.details["refused"] = self.outcome.details.get("refused", 0) + 1
                self.verdicts[_key(text)] = REFUSED
            else:
                self.verdicts[_key(text)] = self._verdict(_unless_failed([output])[0], exact)
                if self.tries is not None:
                    self.tries.append((text, output))

    def _verdict(self, output: Any, exact: bool) -> Verdict:
        is_large = isinstance(output, np.ndarray) and output.size > KEPT_CLASSES
        kept = None if is_large and not exact else output
        return Verdict(self.goal.margin(output), self.goal.chance(output), kept, exact)

    def _query(self, texts: list[str], scorer: Scorer | None) -> Job[list[Any]]:
        if not texts:
            return []
        self.outcome.queries += len(texts)
        inputs = [self.case.model_input(text) for text in texts]
        return (yield Consult(scorer, inputs) if scorer else inputs)


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _unless_failed(replies: list[Any]) -> list[Any]:
    for reply in replies:
        if isinstance(reply, Exception):
            raise ModelFailure(f"{type(reply).__name__}: {reply}")
    return replies


def make_record(case: Case, outcome: Outcome, attack: str) -> Record:
    goal = outcome.goal
    is_cut = case.visible is not None and case.visible < len(case.text)
    return Record(
        id=case.id,
        status=outcome.status,
        gold=goal.gold if goal else case.gold,
        before=goal.read(outcome.before) if goal else None,
        after=goal.read(outcome.after) if goal and outcome.status != "error" else None,
        attack=attack,
        field=case.field_name,
        original=case.text,
        inputs=dict(case.inputs),
        attacked=apply(case.text, outcome.edits) if outcome.edits else None,
        edits=outcome.edits,
        queries=outcome.queries,
        stopped=outcome.stopped if outcome.status == "held" else None,
        details=outcome.details | ({"cut_at": case.visible} if is_cut else {}) | language_detail(case.language),
    )
