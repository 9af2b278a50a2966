"""From a reader's name and the shield's options to the reader behind that shield."""

from pathlib import Path
from typing import Any

from feint.errors import FeintError
from feint.models.readers import Reader
from feint.models.sources import is_name
from feint.options.groups import Options
from feint.registry import SELECTORS, construct
from feint.shields.ensemble import load_reader
from feint.shields.passages import PassageFilter, SentenceFilter, ShieldedReader
from feint.shields.selectors import stored
from feint.shields.selectors.function import FunctionSelector
from feint.shields.selectors.protocols import BatchSelector
from feint.shields.selectors.rules import minimal_context
from feint.shields.tagging.filtering import TaggingFilter
from feint.shields.tagging.pruning import Pruning
from feint.shields.vote import VotingReader
from feint.user_code import names_a_python_file


def shielded_reader(model: Any, options: Options, abstain: bool) -> Reader:
    """The reader, behind a shield and a vote if the options ask for them. The shield then sees each passage alone."""
    reader = load_reader(model, options).abstaining(abstain or options.vote)
    if options.shield or options.prune or options.selector is not None:
        reader = ShieldedReader(reader, sentence_filter(options))
    elif options.given("keep", "confidence"):
        raise FeintError("--keep and --confidence go with --selector")
    options.require_all_taken("this attack or reader")
    return VotingReader(reader, abstain) if options.vote else reader


def sentence_filter(options: Options) -> PassageFilter:
    """The default shield's filter, or that of the selector which the options name."""
    selector = None if options.selector is None else _selector(options)
    options.require_all_taken("this attack or shield")
    if (selector is None or selector.rule) and options.given("keep", "confidence"):
        raise FeintError("--keep and --confidence go with --selector cosine, cross-encoder, a folder or your own")
    if selector is None:
        from feint.shields.tagging.tagger import Tagger  # It needs torch, which takes seconds to import.

        return TaggingFilter(Tagger.load(options.device), pruning=Pruning() if options.prune else None)
    if options.prune:
        raise FeintError("--prune goes with the default shield; a --selector keeps as much as --keep says")
    return SentenceFilter(selector, selector.rule or minimal_context(options.keep, options.confidence))


def _selector(options: Options) -> BatchSelector:
    wanted = options.selector
    if is_name(wanted) and wanted not in SELECTORS.built_in and not names_a_python_file(wanted):
        if not (Path(str(wanted)) / stored.DESCRIPTION).is_file():
            choices = ", ".join(SELECTORS.built_in)
            raise FeintError(f"--selector {wanted}: choose {choices}, a trained selector's folder, or file.py:name")
        return stored.StoredSelector(options.device, Path(str(wanted)))
    found = construct(SELECTORS.find(wanted), {**options.others, "device": options.device}, options.taken)
    return found if isinstance(found, BatchSelector) else FunctionSelector(found, SELECTORS.name_of(wanted))
