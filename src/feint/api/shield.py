"""`feint.Shield`, the command that fits and saves one, and `check`, which runs one over a folder of documents."""

import re
import shutil
from bisect import bisect
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from feint.data import documents
from feint.data.documents import HTML, MARKDOWN, TEXT, files_under
from feint.data.tables import read_text
from feint.errors import FeintError
from feint.models.loading import identify, is_name, load_classifier, load_reader
from feint.models.protocols import Query
from feint.options import catalogue as option
from feint.options.catalogue import DataOptions, ModelOptions, ShieldOptions
from feint.options.checks import refuse
from feint.options.declaring import Option, documented, only, public, without
from feint.progress import note, progress, warn, warnings_so_far
from feint.registry import SELECTORS
from feint.shields.defences import passage_filter
from feint.shields.folder import DESCRIPTION, SELECTOR_FOLDER, read_description
from feint.shields.hidden_text import HIDDEN, spelt
from feint.shields.passages import Filtered, PassageFilter, ShieldedReader, check_query
from feint.shields.text.kinds import Choice
from feint.shields.vote import VotingReader
from feint.storage import PathLike, replacing
from feint.tasks.classification.shielding import TextShield, read_vocabulary
from feint.tasks.summary import LOW_COVERAGE

if TYPE_CHECKING:  # The dictionaries are slow to import.
    from feint.shields.text.repairs import Repaired

Threshold = Annotated[
    float, Option("The probability from which you act on the watched label. Default: the model's own, or 0.5.")
]
Thorough = Annotated[
    bool,
    Option(
        "Whether `watch` asks about dozens of readings of each text, or only about the likely ones. "
        "Default: yes, unless the model is a transformer or an endpoint."
    ),
]
Skip = Annotated[Iterable[object], Option("The repairs to leave out, as in texting,greeting.")]
Also = Annotated[Iterable[object], Option("The repairs to add, which are off by default: quoted, template.")]
Protect = Annotated[
    Iterable[object], Option("Words that no repair may touch, and any pattern written as /regex/.", repeatable=True)
]
Model = Annotated[Any, Option("The classifier to calibrate for, which --watch needs.", positional=True)]
Out = Annotated[PathLike, Option("The folder to save the shield in.")]

SUFFIXES = (*TEXT, *MARKDOWN, *HTML, *".mdx .rst .adoc .eml .xml .json .jsonl .yaml .yml .csv .tsv".split())
# A long file is read in parts, which end at a line or a space if they can.
_PART = re.compile(r".{1,200000}\Z|.{100000,200000}\n|.{100000,200000} |.{200000}", re.DOTALL)
Folder = Annotated[PathLike, Option("A folder of documents, or one file.", positional=True)]


class Shield:
    """Repairs a text before a classifier reads it, or drops the sentences that would distract a reader.

    It needs no training.

    Example:
        >>> feint.Shield().repair("a w0nderful st ory").text
        >>> guarded = feint.Shield(watch="neg").wrap("models/plain")
        >>> shield = feint.Shield()
        >>> reader = shield.wrap("deepset/tinyroberta-squad2")
        >>> shield.filter("Who led them?", ["They sailed north. Rollo led them."]).passages
    """

    @documented
    def __init__(
        self,
        selector: option.Selector | None = None,
        *,
        watch: option.Watch | None = None,
        vocabulary: option.Vocabulary | None = None,
        language: option.Language | None = None,
        skip: Skip | None = None,
        also: Also | None = None,
        protect: Protect | None = None,
        threshold: Threshold | None = None,
        thorough: Thorough | None = None,
        labels: option.Labels | None = None,
        text_column: option.TextColumn | None = None,
        label_column: option.LabelColumn | None = None,
        encoding: option.Encoding | None = None,
        keep: option.Keep | None = None,
        confidence: option.Confidence | None = None,
        prune: option.Prune = False,
        only_instructions: option.OnlyInstructions = False,
        on_finding: option.OnFinding = "remove",
        sensitivity: option.Sensitivity | None = None,
        device: option.Device = "auto",
        **others: option.Others,
    ) -> None:
        """Read the vocabulary, or load the selector. The default selector waits until a passage needs it."""
        options = ShieldOptions(
            selector=selector,
            keep=keep,
            confidence=confidence,
            prune=prune,
            only_instructions=only_instructions,
            on_finding=on_finding,
            sensitivity=sensitivity,
            others=others,
        )
        columns = DataOptions(text_column=text_column, label_column=label_column, encoding=encoding)
        if threshold is not None and (watch is None or not isinstance(threshold, Real) or not 0 < threshold < 1):
            raise FeintError(f"--threshold {threshold}: goes with --watch, and must lie between 0 and 1")
        if thorough is not None and (watch is None or not isinstance(thorough, bool)):
            raise FeintError(f"thorough={thorough!r:.80}: goes with watch, and must be True or False")
        if vocabulary is None:
            refuse(columns.given(), "a shield without --vocabulary")
        choice, columns = Choice.of(skip, also, protect), replace(columns, language=language)
        text_shield = TextShield(watch, read_vocabulary(vocabulary, columns, choice), threshold, thorough, None, choice)
        self._set_up(text_shield, options, ModelOptions(labels=labels, device=device))

    def _set_up(self, text_shield: TextShield, options: ShieldOptions, loading: ModelOptions) -> None:
        self._text_shield, self._options, self._loading = text_shield, options, loading
        # These are the options that were given for a reader, and those for a classifier.
        self._for_readers = [*options.given(), *options.others]
        settings = {
            "watch": text_shield.watch,
            "vocabulary": text_shield.vocabulary.counts or text_shield.vocabulary.rows,
            "language": text_shield.vocabulary.languages.is_told or None,
            "labels": loading.labels,
            **{name: getattr(text_shield.choice, name) or None for name in ("skip", "also", "protect")},
        }
        self._for_classifiers = [name for name, value in settings.items() if value is not None]
        if self._for_readers:
            refuse(self._for_readers if self._for_classifiers else [], "classifiers")
            self.passage_filter = passage_filter(options, loading.device)

    @property
    def text_shield(self) -> TextShield:
        """Its part for classifiers."""
        refuse(self._for_readers, "classifiers")
        return self._text_shield

    @cached_property
    def passage_filter(self) -> PassageFilter:
        """Its part for readers."""
        refuse(self._for_classifiers, "a reader's passages")
        return passage_filter(self._options, self._loading.device)

    def wrap(
        self,
        reader: Any,
        *,
        labels: option.Labels | None = None,
        vote: bool = False,
        trust: option.Trust | None = None,
        on_change: "Callable[[Repaired], object] | None" = None,
    ) -> Any:
        """Put a classifier or a reader behind this shield.

        Args:
            reader: The model: anything that `load` takes or returns. A bare function is taken for a reader, unless
                `labels`, `watch`, `vocabulary` or `language` is given.
            labels: A classifier's classes in the order of its output.
            vote: Let a reader read each passage alone, and give the answer that most of them support.
            trust: The key in a passage's metadata whose number says how much its vote counts. Default: trust.
            on_change: A function that is called for each text that a classifier's shield changes, with what
                `repair` returns.

        Returns:
            A classifier with the same `.labels` and `.logits`, with `.predict` and `.predict_proba` as in
            scikit-learn, and whose `.explain(texts)` says what was changed; or a
            reader whose answers' offsets point into the passages as they came in.
        """
        if trust is not None and not vote:
            raise FeintError("--trust goes with --vote")
        loading, shield = self._loading if labels is None else replace(self._loading, labels=labels), self._text_shield
        is_classifier = self._for_classifiers or labels is not None or on_change is not None
        if is_classifier or (not self._for_readers and identify(reader).task == "classification"):
            refuse([*self._for_readers, *(["vote"] if vote else [])], "classifiers")
            model = load_classifier(reader, loading, shield.vocabulary.rows)
            guarded = shield.wrap(model if shield.threshold is None else model.with_thresholds(False))
            guarded.on_change = on_change
            return guarded
        shielded = ShieldedReader(load_reader(reader, loading), self.passage_filter)
        return VotingReader(shielded.abstaining(True), trust_key=trust) if vote else shielded

    def repair(self, text: str) -> "Repaired":
        """Make the sure repairs of one text, with no model.

        Args:
            text: The text, of at most 100,000 characters.

        Returns:
            The repaired `.text`, the `.edits` that lead there, and the same as `.changes`: for each, what stood
            there, what stands there now, and the kind of repair.
        """
        return self._text_shield.repairer.repair(text)

    def filter(self, question: str, passages: Any) -> Filtered:
        """Clean the passages for a question, before any other model reads them.

        Args:
            question: The question, as one text of at most 20,000 characters. With "", as for an index or a tool's
                output, only instructions are looked for.
            passages: One passage or several: strings, dicts with a `text`, or documents of LangChain, LlamaIndex or
                Haystack. With the question, they may have 1,000,000 characters.

        Returns:
            The cleaned `.passages`, each as what it was, with its metadata; and the pieces `.dropped` and `.kept`.
            Each of those has its `passage`, `start`, `end`, `text` and `score`, and a dropped one its `reason`,
            and as `field` the metadata that it stood in, which is None for the text. `.unjudged` numbers the
            passages that keep text which could not be judged, since it is not in English.
        """
        given = documents.as_list(passages)
        check_query(Query(question, documents.texts_of(given)))  # Bad input is refused before a model loads.
        return self.passage_filter.filter_documents(question, given)

    def save(self, folder: PathLike) -> None:
        """Keep its options, languages and word counts, and the thresholds for the classifier that it last wrapped.

        No row of the vocabulary is stored.

        Args:
            folder: A new or empty folder, or that of an earlier shield.
        """
        folder, shield, options = Path(folder), self._text_shield, self._options
        _require_room(folder)
        selector = None if options.selector is None else str(options.selector)
        is_own = selector is not None and selector not in SELECTORS.built_in
        if is_own and not (is_name(options.selector) and Path(str(selector)).is_dir()):
            raise FeintError("a shield's folder holds no code, so one with your own selector cannot be saved")
        # The description comes first, since another process knows a shield's folder by it.
        shield.save(folder, self._loading.labels, options)
        if is_own:
            _copy_files(Path(str(selector)), folder / SELECTOR_FOLDER)

    @classmethod
    def load(cls, folder: PathLike, *, device: option.Device = "auto") -> Self:
        """Open a shield that was saved.

        Args:
            folder: The folder that `save` wrote.
            device: Where a torch model runs.

        Returns:
            The shield.
        """
        stored, shield = read_description(Path(folder)), cls.__new__(cls)
        loading = ModelOptions(labels=stored.labels, device=device)
        shield._set_up(TextShield.of(stored, Path(folder)), stored.for_readers(Path(folder)), loading)
        return shield


@public
def shield(
    model: Model | None = None,
    *,
    out: Out,
    vocabulary: option.Vocabulary | None = None,
    watch: option.Watch | None = None,
    skip: Skip | None = None,
    also: Also | None = None,
    protect: Protect | None = None,
    threshold: Threshold | None = None,
    thorough: Thorough | None = None,
    rows: Annotated[DataOptions, only("text_column label_column encoding language")],
    loading: Annotated[ModelOptions, without("prompt pipeline")],
) -> dict[str, Any]:
    """Fit a classifier's shield and save it, for `--shield-folder` and `Shield.load`.

    Returns:
        The folder as `out`, the `repairs` that are on, the number of `words` and `templates` that were learnt, the
        codes of its `languages` (none if it detects that of each text), and the model that it was `calibrated_for`,
        or None if it suits any.

    Example:
        >>> feint.shield("models/plain", out="shield", watch="neg", vocabulary="dev.csv")["repairs"]
    """
    if watch is not None and vocabulary is not None and model is None:
        raise FeintError("--watch with --vocabulary sets thresholds for one model: name it, as in `feint shield MODEL`")
    _require_room(Path(out))
    settings: dict[str, Any] = {
        "skip": skip,
        "also": also,
        "protect": protect,
        "threshold": threshold,
        "thorough": thorough,
    }
    made = Shield(
        watch=watch, vocabulary=vocabulary, labels=loading.labels, language=rows.language, **settings, **rows.given()
    )
    text_shield = made.text_shield
    if model is not None:
        made.wrap(load_classifier(model, loading, text_shield.vocabulary.rows))
    made.save(out)
    note(f"saved the shield in {out}; use it with --shield-folder {out}")
    return {
        "out": str(out),
        "repairs": sorted(text_shield.choice.kinds(watch is not None)),
        "words": len(text_shield.vocabulary.counts),
        "templates": len(text_shield.vocabulary.templates),
        "languages": [one.code for one in text_shield.vocabulary.languages.all],
        "calibrated_for": text_shield.fitted and text_shield.fitted.model_name,
    }


def _require_room(folder: Path) -> None:
    # A scratch file is that of another process, which is saving here too.
    names = {path.name for path in folder.iterdir() if path.suffix != ".tmp"} if folder.is_dir() else set()
    if folder.is_file() or (names and not (folder / DESCRIPTION).is_file()):
        raise FeintError(f"{folder}: already holds other files; choose a new or empty folder")


def _copy_files(source: Path, target: Path) -> None:
    """Each file is replaced in one step, so that two processes may copy at once."""
    for path in [path for path in source.rglob("*") if path.is_file() and path.suffix != ".tmp"]:
        with replacing(target / path.relative_to(source)) as scratch:
            shutil.copyfile(path, scratch)


@public
def check(
    folder: Folder,
    *,
    encoding: option.Encoding | None = None,
    defence: Annotated[ShieldOptions, only("sensitivity")],
) -> dict[str, Any]:
    """List the planted orders in a folder of documents, with file and line.

    Returns:
        The number of `files` that were read, and the `findings`, each with its `file`, `line`, `text`, `reason` and
        `score`. The files under `unjudged` have text that is not in English, where an order may be
        missed. The `gate` is passed if there is no finding, every file of a known kind could be read, and at least half
        of them could be judged.

    Example:
        >>> feint.check("manual")["findings"]
    """
    files = _files(Path(folder))
    finder = passage_filter(defence, "cpu")
    findings, unread, unjudged = [], [], []
    with progress("checking", len(files)) as advance:
        for path in files:
            try:
                text = read_text(path, encoding)
            except FeintError as error:
                unread.append(str(error))
            else:
                parts = [(part, finder.filter([Query("", (part[0],))])[0][0]) for part in _PART.finditer(text)]
                findings += [{"file": str(path), **finding} for finding in _findings(text, parts)]
                unjudged += [str(path)] * any(filtered.unjudged for _, filtered in parts)
            advance(1)
    if len(unread) == len(files):
        raise FeintError(unread[0])
    if unjudged:
        names = ", ".join(unjudged[:10]) + ", ..." * (len(unjudged) > 10)
        warn(f"{len(unjudged)} file(s) have text that is not in English, where an order may be missed: {names}")
    failures = [f"{len(findings)} planted order(s) found"] * bool(findings) + unread
    # A file that was not judged is no evidence that the folder is clean, as a row that was not tried is none.
    if len(unjudged) > (1 - LOW_COVERAGE) * (read := len(files) - len(unread)):
        failures.append(f"only {read - len(unjudged)} of {read} file(s) could be judged: the others are not in English")
    gate = {"passed": not failures, "failures": failures}
    found = {"files": read, "findings": findings, "unjudged": unjudged}
    return {**found, "gate": gate, "warnings": warnings_so_far()}


def _files(folder: Path) -> list[Path]:
    found = files_under(folder)
    if not folder.is_dir():
        return [folder]
    files = [path for path in found if path.suffix.lower() in SUFFIXES]
    if not files:
        raise FeintError(f"{folder}: holds no file of text ({', '.join(SUFFIXES)})")
    if others := sorted({path.suffix.lower() or path.name for path in found} - {*SUFFIXES}):
        warn(f"{len(found) - len(files)} file(s) of other kinds are not checked: {', '.join(others[:10])}")
    return files


def _findings(text: str, parts: list[tuple[re.Match[str], Filtered]]) -> Iterator[dict[str, Any]]:
    """The sentences of one order are one finding. Hidden characters are one only if they spell words."""
    lines = [found.end() for found in re.finditer(r"\r\n?|\n", text)]
    for part, filtered in parts:
        found: list[dict[str, Any]] = []
        end = 0
        for piece in filtered.dropped:
            line = bisect(lines, part.start() + piece.start) + 1
            shown = spelt(piece.text) if piece.reason == HIDDEN else piece.text
            if found and found[-1]["reason"] == piece.reason != HIDDEN and not part[0][end : piece.start].strip(" "):
                found[-1]["text"] += part[0][end : piece.end]
            elif shown:
                found.append({"line": line, "text": shown, "reason": piece.reason, "score": piece.score})
            end = piece.end
        yield from found
