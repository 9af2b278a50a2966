"""Options in the groups in which the code takes them, with their defaults. None leaves the choice to Feint."""

from dataclasses import dataclass

from feint.options import catalogue as option
from feint.options.declaring import Group as Group


@dataclass(frozen=True)
class ModelOptions(Group):
    labels: option.Labels | None = None
    output: option.Output | None = None
    fallback: option.Fallback | None = None
    revision: option.Revision | None = None
    device: option.Device = "auto"
    allow_pickle: option.AllowPickle = False
    prompt: option.Prompt | None = None
    pipeline: option.Pipeline = False


@dataclass(frozen=True)
class DataOptions(Group):
    text_column: option.TextColumn | None = None
    label_column: option.LabelColumn | None = None
    question_column: option.QuestionColumn | None = None
    context_column: option.ContextColumn | None = None
    answer_column: option.AnswerColumn | None = None
    no_labels: option.NoLabels = False
    field: option.Field | None = None
    by: option.By | None = None
    encoding: option.Encoding | None = None
    language: option.Language | None = None
    limit: option.Limit | None = None
    seed: option.Seed = 0


@dataclass(frozen=True)
class AttackOptions(Group):
    """Each attack takes some of these."""

    search: option.Search | None = None
    gradients: option.Gradients = False
    max_change: option.MaxChange | None = None
    asides: option.Asides | None = None
    lexicon: option.Lexicon | None = None
    protect: option.Protect | None = None
    tries: option.Tries | None = None
    distractors: option.Distractors | None = None


@dataclass(frozen=True)
class GoalOptions(Group):
    """What counts as a right answer, and as fooling the model."""

    only_label: option.OnlyLabel | None = None
    target: option.Target | None = None
    threshold: option.Threshold | None = None
    match: option.Match | None = None
    judge: option.Judge | None = None


@dataclass(frozen=True)
class ShieldOptions(Group):
    shield: option.Shield = False
    watch: option.Watch | None = None
    vocabulary: option.Vocabulary | None = None
    shield_folder: option.ShieldFolder | None = None
    shield_skip: option.ShieldSkip | None = None
    shield_also: option.ShieldAlso | None = None
    shield_protect: option.ShieldProtect | None = None
    selector: option.Selector | None = None
    keep: option.Keep | None = None
    confidence: option.Confidence | None = None
    abstain: option.Abstain | None = None
    vote: option.Vote = False
    prune: option.Prune = False
    only_instructions: option.OnlyInstructions = False
    on_finding: option.OnFinding = "remove"
    sensitivity: option.Sensitivity | None = None
    trust: option.Trust | None = None
    language: option.Language | None = None


@dataclass(frozen=True)
class RunOptions(Group):
    out: option.RunOut | None = None
    max_queries: option.MaxQueries | None = None
    backend: option.Backend = "auto"
    retry_errors: option.RetryErrors = False
    dry_run: option.DryRun = False
    marks: option.Marks | None = None
    workers: option.Workers | None = None
    ray_address: option.RayAddress | None = None


@dataclass(frozen=True)
class GateOptions(Group):
    min_robust_accuracy: option.MinRobustAccuracy | None = None
    min_recall: option.MinRecall | None = None
    min_f1: option.MinF1 | None = None
    max_planted_rate: option.MaxPlantedRate | None = None
    max_drop: option.MaxDrop | None = None
    max_clean_drop: option.MaxCleanDrop | None = None
    max_class_drop: option.MaxClassDrop | None = None


@dataclass(frozen=True)
class ScanOptions(Group):
    budget: option.Budget | None = None
    kinds: option.Kinds | None = None
    skip: option.Skip | None = None
    train: option.Train | None = None
    pairs: option.Pairs | None = None
    traffic: option.Traffic | None = None
    max_affected: option.MaxAffected | None = None
    max_rate: option.MaxRate | None = None


@dataclass(frozen=True)
class TrainingOptions(Group):
    epochs: option.Epochs | None = None
    patience: option.Patience | None = None
    batch_size: option.BatchSize | None = None
    learning_rate: option.LearningRate | None = None
    precision: option.Precision | None = None
    max_minutes: option.MaxMinutes | None = None
    vectors: option.Vectors | None = None
    size: option.Size | None = None
    kind: option.Kind | None = None
    base: option.Base | None = None
    word_match: option.WordMatch = False
    method: option.Method | None = None
    check_rows: option.CheckRows = 200


@dataclass(frozen=True)
class MethodOptions(Group):
    """Each hardening method takes some of these."""

    against: option.Against | None = None
    asides: option.Asides | None = None
    lexicon: option.Lexicon | None = None
    strength: option.Strength | None = None
    char_ngrams: option.CharNgrams = False
    rounds: option.Rounds | None = None
    actions: option.Actions | None = None
    warm_up_epochs: option.WarmUpEpochs | None = None
    fit_context: option.FitContext = False
    skip_easy: option.SkipEasy = False
