"""`feint.Shield`."""

from dataclasses import replace
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Annotated, Any, Self

from feint.data import documents
from feint.errors import FeintError
from feint.models.loading import load_classifier
from feint.models.readers import Query
from feint.options import catalogue as option
from feint.options.checks import refuse
from feint.options.declaring import Option, documented
from feint.options.groups import Options
from feint.shields.building import sentence_filter
from feint.shields.choosing import is_classifier
from feint.shields.ensemble import load_reader
from feint.shields.passages import Filtered, PassageFilter, ShieldedReader
from feint.shields.saving import load_shield, save_shield
from feint.shields.texts.repair import Repaired
from feint.shields.texts.shield import TextShield
from feint.shields.texts.vocabulary import read_vocabulary
from feint.shields.vote import VotingReader
from feint.storage import PathLike

Threshold = Annotated[float, Option("The probability from which you act on the watched label. Default: 0.5.")]
FOR_CLASSIFIERS = ("watch", "vocabulary", "labels", "threshold")
FOR_READERS = ("selector", "keep", "confidence", "prune")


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
        threshold: Threshold | None = None,
        labels: option.Labels | None = None,
        text_column: option.TextColumn | None = None,
        label_column: option.LabelColumn | None = None,
        encoding: option.Encoding | None = None,
        keep: option.Keep | None = None,
        confidence: option.Confidence | None = None,
        prune: option.Prune = False,
        device: option.Device = Options.device,
        **others: option.Others,
    ) -> None:
        """Read the vocabulary, or load the selector. The default selector waits until a passage needs it."""
        options = Options.of(locals())
        if threshold is not None and (watch is None or not isinstance(threshold, Real) or not 0 < threshold < 1):
            raise FeintError(f"--threshold {threshold}: goes with --watch, and must lie between 0 and 1")
        if vocabulary is None:
            refuse(options.given("text_column", "label_column", "encoding"), "a shield without --vocabulary")
        self._set_up(TextShield(watch, read_vocabulary(vocabulary, options), threshold), options)

    def _set_up(self, text_shield: TextShield, options: Options) -> None:
        self._text_shield = text_shield
        self._options = options
        if options.given(*FOR_READERS) or options.others:
            if options.given(*FOR_CLASSIFIERS):
                refuse([*options.given(*FOR_READERS), *options.others], "classifiers")
            self._filter = sentence_filter(options)

    @cached_property
    def _filter(self) -> PassageFilter:
        refuse(self._options.given(*FOR_CLASSIFIERS), "a reader's passages")
        return sentence_filter(self._options)

    def wrap(self, reader: Any, *, labels: option.Labels | None = None, vote: bool = False) -> Any:
        """Put a classifier or a reader behind this shield.

        Args:
            reader: The model: anything that `load` takes or returns. A bare function is taken for a reader, unless
                `labels`, `watch` or `vocabulary` is given.
            labels: A classifier's classes in the order of its output.
            vote: Let a reader read each passage alone, and give the answer that most of them support.

        Returns:
            A classifier with the same `.labels` and `.logits`, whose `.explain(texts)` says what was changed; or a
            reader whose answers' offsets point into the passages as they came in.
        """
        options = self._options if labels is None else replace(self._options, labels=labels)
        is_for_readers = options.given(*FOR_READERS) or options.others
        if options.given(*FOR_CLASSIFIERS) or (not is_for_readers and is_classifier(reader)):
            refuse([*options.given(*FOR_READERS), *(["vote"] if vote else [])], "classifiers")
            model = load_classifier(reader, options, self._text_shield.vocabulary.rows)
            return self._text_shield.wrap(model if options.threshold is None else model.with_thresholds(False))
        shielded = ShieldedReader(load_reader(reader, options), self._filter)
        return VotingReader(shielded.abstaining(True)) if vote else shielded

    def repair(self, text: str) -> Repaired:
        """Make the sure repairs of one text, with no model.

        Args:
            text: The text.

        Returns:
            The repaired `.text`, the `.edits` that lead there, and the same as `.changes`: for each, what stood
            there, what stands there now, and the kind of repair.
        """
        if not isinstance(text, str):
            raise FeintError(f"repair takes one text, not a {type(text).__name__}")
        return self._text_shield.repairer.draft(text).repaired()

    def filter(self, question: str, passages: Any) -> Filtered:
        """Clean the passages for a question, before any other model reads them.

        Args:
            question: The question.
            passages: One passage or several: strings, dicts with a `text`, or documents of LangChain, LlamaIndex or
                Haystack.

        Returns:
            The cleaned `.passages`, each as what it was, with its metadata; and the pieces `.dropped` and `.kept`.
            Each of those has its `passage`, `start`, `end`, `text` and `score`, and a dropped one its `reason`.
        """
        given = documents.as_list(passages)
        ((filtered, _),) = self._filter.filter([Query(question, documents.texts_of(given))])
        return replace(filtered, passages=documents.with_texts(given, filtered.passages))

    def save(self, folder: PathLike) -> None:
        """Keep the shield's options, its vocabulary, and the thresholds for the classifier that it last wrapped.

        Args:
            folder: A new or empty folder, or that of an earlier shield.
        """
        save_shield(Path(folder), self._text_shield, self._options)

    @classmethod
    def load(cls, folder: PathLike, *, device: option.Device = Options.device) -> Self:
        """Open a shield that was saved.

        Args:
            folder: The folder that `save` wrote.
            device: Where a torch model runs.

        Returns:
            The shield.
        """
        shield = cls.__new__(cls)
        shield._set_up(*load_shield(Path(folder), device))
        return shield
