"""`feint attack`."""

from feint.cli import options as o
from feint.cli.output import call, show
from feint.reports import terminal


def attack(
    model: o.Model,
    data: o.Data,
    attack: o.Attack = None,
    out: o.RunOut = "runs/{id}",
    limit: o.Limit = None,
    seed: o.Seed = 0,
    search: o.Search = None,
    gradients: o.Gradients = False,
    max_queries: o.MaxQueries = None,
    max_change: o.MaxChange = None,
    asides: o.Asides = None,
    lexicon: o.Lexicon = None,
    protect: o.Protect = None,
    only_label: o.OnlyLabel = None,
    target: o.Target = None,
    threshold: o.Threshold = None,
    field: o.Field = None,
    tries: o.Tries = None,
    distractors: o.Distractors = None,
    shield: o.Shield = False,
    selector: o.Selector = None,
    keep: o.Keep = None,
    confidence: o.Confidence = None,
    abstain: o.Abstain = None,
    min_robust_accuracy: o.MinRobustAccuracy = None,
    min_recall: o.MinRecall = None,
    min_f1: o.MinF1 = None,
    labels: o.Labels = None,
    text_column: o.TextColumn = None,
    label_column: o.LabelColumn = None,
    encoding: o.Encoding = None,
    device: o.Device = "auto",
    backend: o.Backend = "auto",
    allow_pickle: o.AllowPickle = False,
    workers: o.Workers = None,
    ray_address: o.RayAddress = None,
    as_json: o.Json = False,
) -> None:
    """Search for small changes that fool a model. Run it again to resume."""
    report = call("attack", locals())
    show({**report.summary, "out": str(report.folder)}, as_json, terminal.show_attack)
