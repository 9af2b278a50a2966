"""Character n-grams for a scikit-learn pipeline. A misspelt or disguised word keeps most of its n-grams."""

from typing import Any

from feint.errors import FeintError

LENGTHS = (2, 5)
MOST_NGRAMS = 200_000


def with_char_ngrams(estimator: Any, name: str) -> Any:
    """An unfitted copy in which each vectorizer of words has one of characters beside it."""
    from sklearn.base import clone
    from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
    from sklearn.pipeline import FeatureUnion

    design = clone(estimator)
    parts = design.get_params(deep=True)
    vectorizers = {key: part for key, part in parts.items() if isinstance(part, CountVectorizer | HashingVectorizer)}
    if not vectorizers:
        raise FeintError(f"--char-ngrams: {name} has no TfidfVectorizer, CountVectorizer or HashingVectorizer")
    if any(words.analyzer in ("char", "char_wb") for words in vectorizers.values()):
        raise FeintError(f"--char-ngrams: {name} reads character n-grams already")
    for key, words in vectorizers.items():
        shared = {setting: getattr(words, setting) for setting in ("lowercase", "preprocessor", "strip_accents")}
        settings = {**shared, "analyzer": "char_wb", "ngram_range": LENGTHS, "max_features": MOST_NGRAMS}
        # Beside raw counts, weights of unit length would be too small to matter.
        gives_counts = isinstance(words, CountVectorizer) and not isinstance(words, TfidfVectorizer)
        characters = CountVectorizer(**settings) if gives_counts else TfidfVectorizer(sublinear_tf=True, **settings)
        design.set_params(**{key: FeatureUnion([("words", words), ("characters", characters)])})
    return design
