"""`--shield`, `--watch` and `--vocabulary` on a classifier."""

from collections.abc import Mapping

import scipy

from feint.attacks.engine.goals import Thresholds
from feint.data.class_options import named_classes
from feint.models.protocols import Classifier
from feint.options.groups import Options


def shielded(
    model: Classifier, options: Options, mapping: Mapping[str, str] | None = None, thresholds: Thresholds | None = None
) -> Classifier:
    """The model, behind a shield if the options ask for one. `mapping` leads from the data's labels to the model's."""
    if not options.given("shield", "watch", "vocabulary"):
        return model
    # The shield's dictionaries are slow to import.
    from feint.shields.texts.shield import TextShield
    from feint.shields.texts.vocabulary import read_vocabulary

    shield = TextShield(options.watch, read_vocabulary(options.vocabulary, options))
    if thresholds and options.watch is not None:
        # False alarms are counted at the threshold at which the run counts a label as on.
        watched = named_classes("watch", options.watch, model.labels, mapping or {})
        shield.threshold = min(
            (float(scipy.special.expit(thresholds.log_odds[model.labels.index(label)])) for label in watched),
            default=None,
        )
    return shield.wrap(model, mapping)
