"""The defences of a reader that the options ask for: a filter of its passages, and the vote."""

import threading
from pathlib import Path
from typing import Any

from feint.errors import FeintError, needs_extra
from feint.models.loading import is_name, load_reader
from feint.models.protocols import Reader
from feint.options.catalogue import ModelOptions, ShieldOptions
from feint.options.checks import flag
from feint.registry import SELECTORS, construct
from feint.shields.folder import read_description, ready_shield
from feint.shields.passages import PassageFilter, ShieldedReader
from feint.shields.selection import (
    DESCRIPTION,
    BatchSelector,
    FunctionSelector,
    SentenceFilter,
    StoredSelector,
    require_one_limit,
)
from feint.shields.vote import VotingReader
from feint.user_code import names_a_python_file

FOR_THE_TAGGER = ("prune", "only_instructions", "on_finding", "sensitivity")
_LOADING = threading.RLock()  # Loading a model changes torch's global state for a while, so threads take turns.


def shielded_reader(model: Any, loading: ModelOptions, options: ShieldOptions, abstain: bool) -> Reader:
    """The reader, behind a shield and a vote if the options ask for them. The shield then sees each passage alone."""
    reader = load_reader(model, loading).abstaining(abstain or options.vote)
    if isinstance(ready := ready_shield(options), Path):
        stored = read_description(ready)
        if stored.is_for_classifiers:
            raise FeintError(f"{ready}: is a classifier's shield, and {reader.name} is a reader")
        reader = ShieldedReader(reader, passage_filter(stored.for_readers(ready), loading.device))
    elif ready is not None:
        reader = ShieldedReader(reader, ready.passage_filter)
    elif options.shield or options.given("selector", *FOR_THE_TAGGER):
        reader = ShieldedReader(reader, passage_filter(options, loading.device))
    elif options.given("keep", "confidence"):
        raise FeintError("--keep and --confidence go with --selector")
    options.require_all_taken("this attack or reader")
    if options.trust is not None and not options.vote:
        raise FeintError("--trust goes with --vote")
    return VotingReader(reader, abstain, trust_key=options.trust) if options.vote else reader


def passage_filter(options: ShieldOptions, device: str) -> PassageFilter:
    """The default shield's filter, or that of the selector which the options name."""
    with _LOADING:
        selector = None if options.selector is None else _selector(options, device)
    options.require_all_taken("this attack or shield")
    if (selector is None or selector.rule) and options.given("keep", "confidence"):
        raise FeintError("--keep and --confidence go with --selector cosine, cross-encoder, a folder or your own")
    if selector is None:
        with _LOADING, needs_extra("shield", "the passage shield"):
            from feint.shields.tagger import Pruning, Tagger, TaggingFilter, Thresholds  # It would slow every start.

            tagger = Tagger()
        thresholds = Thresholds() if options.sensitivity is None else Thresholds().at(options.sensitivity)
        pruning = Pruning() if options.prune else None
        return TaggingFilter(tagger, thresholds, pruning, options.only_instructions, options.on_finding)
    for name in options.given(*FOR_THE_TAGGER):
        raise FeintError(f"{flag(name)} goes with the default shield, and not with a --selector")
    require_one_limit(options)
    return SentenceFilter(selector, options.keep, options.confidence)


def _selector(options: ShieldOptions, device: str) -> BatchSelector:
    wanted = options.selector
    if is_name(wanted) and wanted not in SELECTORS.built_in and not names_a_python_file(wanted):
        if not (Path(str(wanted)) / DESCRIPTION).is_file():
            choices = ", ".join(SELECTORS.built_in)
            raise FeintError(f"--selector {wanted}: choose {choices}, a trained selector's folder, or file.py:name")
        return StoredSelector(device, Path(str(wanted)))
    with needs_extra("torch", f"--selector {SELECTORS.name_of(wanted)}"):
        found = SELECTORS.find(wanted)
    found = construct(found, {**options.others, "device": device}, options.taken)
    return found if isinstance(found, BatchSelector) else FunctionSelector(found, SELECTORS.name_of(wanted))
