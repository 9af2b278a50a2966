"""A real change of meaning that needs no labels: a negation, put into a text or taken out of it."""

import re

from feint.text.edits import Edit, apply

_VERBS = "is|are|was|were|am|will|would|should|could"
_NEGATED = re.compile(rf"(?i)\b(?:(?:{_VERBS})|(?<=['’])(?:s|re|m))( not| ?n['’]t)\b")
_AFFIRMED = re.compile(rf"(?i)\S (?:{_VERBS})()(?= \w)|\b(?:it|that|he|she|i|you|they|we) ?['’](?:s|re|m)()(?= \w)")
_OTHER_NEGATION = re.compile(r"(?i)\b(?:not|no|never|nothing|hardly)\b|n['’]t\b")


def negated(text: str) -> str | None:
    """The text with its first plain verb negated, or with its one negation gone. None if neither is safe to do."""
    negations = _OTHER_NEGATION.findall(text)
    if len(negations) == 1 and (found := _NEGATED.search(text)):
        return apply(text, [Edit(*found.span(1), "")])
    if not negations and (found := _AFFIRMED.search(text)):
        return apply(text, [Edit(found.end(), found.end(), " not")])
    return None
