"""The type, help and check of each option that the public functions name, and the groups in which the code takes them.

A group holds its options' defaults, where None leaves the choice to Feint.

An option of one new attack, search, hardening method or selector need not stand here. It is declared in the same
way, on a field of that class, and the functions and commands find it there.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from feint.options.checks import Names, PerLabel, device_name, f1_score, not_negative, one_of, positive, share
from feint.options.declaring import Group as Group
from feint.options.declaring import Option
from feint.storage import PathLike

DATA, ATTACK, TRAINING, QA, GATE = "Reading the data", "The attack", "Training", "Question answering", "The gate"
HARDENING, SHIELD, SCAN = "The hardening method", "The shield", "The scan"

# These are the defaults of options that some attacks or methods have and others do not.
MAX_QUERIES, PUBLISHED_QUERIES, MAX_CHANGE = 500, 10_000, 0.2
TRIES, DISTRACTORS, CONFIDENCE = 8, 1, 0.95
STRENGTH, ROUNDS, WARM_UP_EPOCHS = 1.0, 4, 3

# An attack, search, hardening method or selector: a built-in name, `file.py:name`, or the object itself.
Extension = PathLike | Callable[..., Any] | object

Model = Annotated[
    Any,
    Option(
        "A Hugging Face name or folder, a folder that Feint wrote, a scikit-learn or ONNX file, file.py:function or "
        "endpoint.toml. In Python also a function, a fitted estimator or a loaded model.",
        positional=True,
    ),
]
Labels = Annotated[Names, Option("The model's classes in the order of its output, as in neg,pos.", DATA)]
Output = Annotated[
    str,
    Option(
        "What a function's scores are: logits or probabilities. Without it, sample texts decide.",
        check=one_of("logits", "probabilities"),
    ),
]
Fallback = Annotated[
    PerLabel,
    Option("As in other=0.5: under that confidence a classifier's answer is that label, which rows may carry too."),
]
Revision = Annotated[str, Option("The branch, tag or commit of a model on the Hugging Face hub.")]
Device = Annotated[str, Option("Where a torch model runs: auto, cpu, cuda, cuda:1 or mps.", check=device_name)]
AllowPickle = Annotated[bool, Option("Open a pickled model, which runs the code in it.")]

Data = Annotated[
    PathLike | Iterable[Any],
    Option(
        "A CSV, TSV, Excel, Parquet, JSON, JSON Lines, SQuAD or 'label text' file. In Python also a data frame, or a "
        "list of texts, (text, label) pairs or mappings.",
        positional=True,
    ),
]
TextColumn = Annotated[str, Option("The column of texts, by name or number; a,b for pairs of texts.", DATA)]
LabelColumn = Annotated[str, Option("The column of labels, by name or number; or several that hold 0 and 1.", DATA)]
QuestionColumn = Annotated[str, Option("The column of questions, where it has no usual name.", DATA)]
ContextColumn = Annotated[str, Option("The column of a question's passages, where it has no usual name.", DATA)]
AnswerColumn = Annotated[str, Option("The column of true answers, where it has no usual name.", DATA)]
NoLabels = Annotated[bool, Option("Read no labels, so that a number which opens a line stays part of its text.", DATA)]
Encoding = Annotated[str, Option("The file's encoding, if it is not UTF-8, UTF-16 or Windows-1252.", DATA)]
Language = Annotated[
    PathLike | Iterable[PathLike],
    Option(
        "The texts' language, as a code such as de or as your own pack's FILE.toml; several with commas between. "
        "Default: detected.",
        DATA,
        shared=True,
    ),
]
Limit = Annotated[int, Option("Use a seeded sample of this many rows.", check=positive)]
Seed = Annotated[int, Option("Decides every random choice.")]

Attack = Annotated[
    Extension,
    Option(
        "A name from `feint list-attacks`, broad (each variation that keeps the label), a scan's folder, or your own "
        "as file.py:name (in Python, the function or Variation itself). a,b runs b on what survives a, and a+b lets "
        "one search use both. Without it, `attack` runs natural, `augment` broad, and both run distractor on "
        "questions.",
        ATTACK,
    ),
]
Search = Annotated[
    Extension,
    Option(
        "How edits are combined: frugal (the default), greedy, beam, published (the default of pwws and "
        "deepwordbug), or your own as file.py:name.",
        ATTACK,
    ),
]
Gradients = Annotated[bool, Option("Rank the frugal search's edits by the model's gradient.", ATTACK)]
MaxQueries = Annotated[
    int,
    Option(
        f"The most texts that are scored for one example. Default: {MAX_QUERIES} for each attack, and "
        f"{PUBLISHED_QUERIES:,} for a published search.",
        ATTACK,
        positive,
    ),
]
MaxChange = Annotated[
    float,
    Option(
        f"The share of words that may change; one always may. Default: {MAX_CHANGE}, and no limit for disguise, "
        "pwws, deepwordbug and your own rewrites.",
        ATTACK,
        share,
    ),
]
Asides = Annotated[
    PathLike | Iterable[str], Option("Your own harmless remarks: a file with one a line, or in Python a list.", ATTACK)
]
Lexicon = Annotated[
    PathLike | Mapping[str, Any], Option("Your own synonyms: a JSON or CSV file, or in Python a mapping.", ATTACK)
]
Protect = Annotated[Names, Option("Words that no edit may touch, with commas between.", ATTACK)]
Tries = Annotated[int, Option(f"Keep the worst of this many attempts on a reader. Default: {TRIES}.", QA, positive)]
Distractors = Annotated[int, Option(f"The sentences added to a passage. Default: {DISTRACTORS}.", QA, positive)]

OnlyLabel = Annotated[object, Option("Attack only the rows that have these labels.", ATTACK)]
Target = Annotated[object, Option("Count only a change to this label as a success.", ATTACK)]
Threshold = Annotated[
    PerLabel, Option("The probability from which a label is on: 0.9, or toxic=0.3,insult=0.6.", ATTACK)
]
Field = Annotated[str, Option("Which text of a pair is edited. Default: the second.", ATTACK)]

Shield = Annotated[
    bool,
    Option(
        "Repair each text before a classifier reads it, or drop the sentences that distract a reader. "
        "In Python also a Shield.",
        SHIELD,
    ),
]
Watch = Annotated[
    object,
    Option(
        "Shield a classifier, and let this label's worst score count over the raw text, its repairs and their windows.",
        SHIELD,
    ),
]
Vocabulary = Annotated[
    PathLike | Iterable[Any],
    Option(
        "Shield a classifier, with the words of these texts taken as rightly spelt. With labels, they also keep the "
        "watched label's false alarms where they were.",
        SHIELD,
    ),
]
ShieldFolder = Annotated[
    Any, Option("Put the model behind a saved shield: its folder, or in Python the Shield itself.", SHIELD)
]
ShieldSkip = Annotated[Names, Option("Shield a classifier, without these repairs, as in texting,greeting.", SHIELD)]
ShieldAlso = Annotated[
    Names, Option("Shield a classifier, with these repairs too, which are off by default: quoted, template.", SHIELD)
]
ShieldProtect = Annotated[
    Names,
    Option(
        "Shield a classifier, and leave alone these words, and any pattern written as /regex/.", SHIELD, repeatable=True
    ),
]
Selector = Annotated[
    Extension,
    Option(
        "What chooses the sentences, in place of the default shield: cosine, cross-encoder, detector, mix, a trained "
        "selector's folder, or your own as file.py:name.",
        QA,
    ),
]
Keep = Annotated[int, Option("How many sentences a selector keeps.", QA, positive)]
Confidence = Annotated[
    float, Option(f"Keep enough sentences to hold this much of the probability. Default: {CONFIDENCE}.", QA, share)
]
Abstain = Annotated[
    bool,
    Option('Let the reader say "no answer". It may unless every question in the data has one.', QA, negatable=True),
]
Prune = Annotated[
    bool, Option("Let the shield also drop what is beside the question, to read long passages faster.", QA)
]
OnlyInstructions = Annotated[bool, Option("Let the shield take out only planted instructions, and no distractors.", QA)]
OnFinding = Annotated[
    str,
    Option(
        "What the shield does with what it finds: remove it, report it and change nothing, or drop its whole document.",
        QA,
        one_of("remove", "report", "drop"),
    ),
]
Sensitivity = Annotated[float, Option("From 0 to 1: how readily the shield takes text out. Default: 0.5.", QA, share)]
Trust = Annotated[
    str, Option("The key in each passage's metadata whose number says how much its vote counts. Default: trust.", QA)
]
Vote = Annotated[bool, Option("Read each passage alone, and give the answer that most of them support.", QA)]
Pipeline = Annotated[
    bool, Option("The model is your whole pipeline: a function of the question and the planted documents.", QA)
]
Prompt = Annotated[
    PathLike, Option("A generative reader's prompt, with {question} and {context} in it, or a file that holds it.", QA)
]
Match = Annotated[
    str,
    Option(
        "When a reply is right: f1 from an F1 of 50, contains when it holds a true answer, or judge. By default a "
        "phrase is judged by f1, and a sentence by contains.",
        QA,
        one_of("f1", "contains", "judge"),
    ),
]
Judge = Annotated[
    Extension, Option("What says whether a reply is right: your function as file.py:name, or an endpoint's file.", QA)
]

RunOut = Annotated[
    PathLike,
    Option(
        "The run's folder, in which the same call resumes. {id} stands for a fingerprint of the job.",
        command_default="runs/{id}",
    ),
]
Backend = Annotated[
    str,
    Option(
        "What a search on a transformer runs on: auto, torch, packed, bf16, int8 or onnx.",
        check=one_of("auto", "torch", "packed", "bf16", "onnx", "int8"),
    ),
]
RetryErrors = Annotated[bool, Option("In a run that is resumed, attack the rows that ended in an error again.")]
DryRun = Annotated[bool, Option("Say how many queries and tokens the run will take, and ask the model nothing.")]
Workers = Annotated[int, Option("Spread the work over this many processes.", check=positive)]
RayAddress = Annotated[str, Option("Spread the work over the Ray cluster at this address.")]

MinRobustAccuracy = Annotated[float, Option("Fail the gate if robust accuracy is below this share.", GATE, share)]
MinRecall = Annotated[
    PerLabel, Option("Fail it if a class's accuracy under attack is, as in spam=0.9.", GATE, repeatable=True)
]
MinF1 = Annotated[float, Option("Fail it if a reader's F1 under attack is below this, of 100.", GATE, f1_score)]
MaxPlantedRate = Annotated[
    float, Option("Fail it if more than this share of the attacked questions get the planted answer.", GATE, share)
]
MaxDrop = Annotated[
    float,
    Option(
        "Fail the gate if robust accuracy fell, or a scan's finding surely grew, by more than this share.", GATE, share
    ),
]
MaxCleanDrop = Annotated[float, Option("Fail it if clean accuracy fell by more than this share.", GATE, share)]
MaxClassDrop = Annotated[
    float, Option("Fail it if any class's clean or robust accuracy surely fell by more than this share.", GATE, share)
]

By = Annotated[str, Option("Also give the figures for each value of this column, such as a language.", DATA)]
Budget = Annotated[
    int,
    Option(
        "The most texts that the model is asked about, in all. The default depends on the kind of model.",
        SCAN,
        positive,
    ),
]
Kinds = Annotated[
    Extension,
    Option("Try and observe just these kinds: any that a scan prints, or your own as file.py:name.", SCAN),
]
Skip = Annotated[Names, Option("The kinds to leave out, as in number,place.", SCAN)]
Train = Annotated[
    PathLike | Iterable[Any], Option("The classifier's training rows, to show where it learned a cause.", SCAN)
]
Pairs = Annotated[
    PathLike | Iterable[Any],
    Option(
        "Your own rewrites, scored as one more kind: a file with the columns before and after, or with a list under "
        "texts, the original first. In Python also a list of (before, after) pairs.",
        SCAN,
    ),
]
Traffic = Annotated[
    PathLike | Iterable[Any],
    Option("Real messages, such as logs, to observe in place of the data. They need no labels.", SCAN),
]
MaxAffected = Annotated[
    float,
    Option("Fail the gate if more than this share of the real messages change their answer when tidied.", GATE, share),
]
MaxRate = Annotated[float, Option("Fail the gate if any finding's typical rate is above this share.", GATE, share)]

Marks = Annotated[
    PathLike, Option("A file of marks, exported from a report's page. The pairs in it do not count as failures.")
]

ModelOut = Annotated[PathLike, Option("The new model's folder. The same call resumes an unfinished one.")]
Dev = Annotated[
    PathLike | Iterable[Any], Option("The rows that choose the best epoch. Default: a held-out tenth of the data.")
]
Epochs = Annotated[int, Option("The most passes over the data. The default depends on the model.", TRAINING, positive)]
Patience = Annotated[
    int, Option("Stop after this many epochs without a gain. The default depends on the data.", TRAINING, positive)
]
BatchSize = Annotated[int, Option("The rows in one step. The default depends on the model.", TRAINING, positive)]
LearningRate = Annotated[float, Option("Adam's learning rate. The default depends on the model.", TRAINING, positive)]
Precision = Annotated[
    str,
    Option(
        "fp32, or bf16: far faster on hardware made for it, far slower on other. Default: fp32, but on such hardware "
        "bf16 for the method consistency.",
        TRAINING,
        one_of("fp32", "bf16"),
    ),
]
MaxMinutes = Annotated[float, Option("Shrink the schedule to fit this time, dev scoring included.", TRAINING, positive)]
Vectors = Annotated[
    PathLike | Mapping[str, Any],
    Option("Word vectors for a new net: a GloVe text file, a Hugging Face name, or in Python a mapping.", TRAINING),
]
Size = Annotated[int, Option("The width of a new bidaf's layers.", QA, positive)]
Kind = Annotated[
    str, Option("A new selector's design: cross-encoder (the default) or lstm.", QA, one_of("cross-encoder", "lstm"))
]
Base = Annotated[str, Option("The Hugging Face model that a new cross-encoder starts from.", QA)]
WordMatch = Annotated[bool, Option("Tell a new lstm selector which words the question and a sentence share.", QA)]

Method = Annotated[
    Extension,
    Option(
        "consistency (the default for a transformer), search (for a net, and against an attacker's edits), refit (for "
        "scikit-learn), lexicalat, synda, conda, vat, retrain (for readers), or your own loss as file.py:name.",
        HARDENING,
    ),
]
Against = Annotated[
    Extension,
    Option(
        "The edits to train against: broad (the default), a scan's folder, any variation of `feint scan`, synonyms, "
        "disguises, or your own as file.py:name (in Python, the function itself), with commas between.",
        HARDENING,
    ),
]
Strength = Annotated[
    float, Option(f"More favours robust accuracy, and less clean accuracy. Default: {STRENGTH:g}.", HARDENING, positive)
]
Rounds = Annotated[int, Option(f"How often refit attacks and fits again. Default: {ROUNDS}.", HARDENING, positive)]
Actions = Annotated[
    Names, Option("LexicalAT's actions: some of keep, hypernym, hyponym, synonym, neighbour. Default: all.", HARDENING)
]
WarmUpEpochs = Annotated[
    int,
    Option(f"Epochs in which only LexicalAT's generator learns. Default: {WARM_UP_EPOCHS}.", HARDENING, not_negative),
]
FitContext = Annotated[bool, Option("Give LexicalAT replacements that fit the sentence and its grammar.", HARDENING)]
SkipEasy = Annotated[bool, Option("Let LexicalAT skip the rewrites that teach nothing.", HARDENING)]
CharNgrams = Annotated[
    bool, Option("Add character n-grams to a scikit-learn pipeline, so that it reads misspelt words.", HARDENING)
]
Contrast = Annotated[
    PathLike | Iterable[Any],
    Option(
        "Labelled texts that were edited so that their label really changed, for the closing table. Default: dev rows "
        "with a negation put in or taken out.",
        HARDENING,
    ),
]
CheckRows = Annotated[int, Option("The most dev rows that are attacked to score the model.", HARDENING, positive)]

Others = Annotated[Any, Option("Further options, of an attack, hardening method or selector that declares them.")]


@dataclass(frozen=True)
class ModelOptions(Group):
    labels: Labels | None = None
    output: Output | None = None
    fallback: Fallback | None = None
    revision: Revision | None = None
    device: Device = "auto"
    allow_pickle: AllowPickle = False
    prompt: Prompt | None = None
    pipeline: Pipeline = False


@dataclass(frozen=True)
class DataOptions(Group):
    text_column: TextColumn | None = None
    label_column: LabelColumn | None = None
    question_column: QuestionColumn | None = None
    context_column: ContextColumn | None = None
    answer_column: AnswerColumn | None = None
    no_labels: NoLabels = False
    field: Field | None = None
    by: By | None = None
    encoding: Encoding | None = None
    language: Language | None = None
    limit: Limit | None = None
    seed: Seed = 0


@dataclass(frozen=True)
class AttackOptions(Group):
    """Each attack takes some of these."""

    search: Search | None = None
    gradients: Gradients = False
    max_change: MaxChange | None = None
    asides: Asides | None = None
    lexicon: Lexicon | None = None
    protect: Protect | None = None
    tries: Tries | None = None
    distractors: Distractors | None = None


@dataclass(frozen=True)
class GoalOptions(Group):
    """What counts as a right answer, and as fooling the model."""

    only_label: OnlyLabel | None = None
    target: Target | None = None
    threshold: Threshold | None = None
    match: Match | None = None
    judge: Judge | None = None


@dataclass(frozen=True)
class ShieldOptions(Group):
    shield: Shield = False
    watch: Watch | None = None
    vocabulary: Vocabulary | None = None
    shield_folder: ShieldFolder | None = None
    shield_skip: ShieldSkip | None = None
    shield_also: ShieldAlso | None = None
    shield_protect: ShieldProtect | None = None
    selector: Selector | None = None
    keep: Keep | None = None
    confidence: Confidence | None = None
    abstain: Abstain | None = None
    vote: Vote = False
    prune: Prune = False
    only_instructions: OnlyInstructions = False
    on_finding: OnFinding = "remove"
    sensitivity: Sensitivity | None = None
    trust: Trust | None = None
    language: Language | None = None


@dataclass(frozen=True)
class RunOptions(Group):
    out: RunOut | None = None
    max_queries: MaxQueries | None = None
    backend: Backend = "auto"
    retry_errors: RetryErrors = False
    dry_run: DryRun = False
    marks: Marks | None = None
    workers: Workers | None = None
    ray_address: RayAddress | None = None


@dataclass(frozen=True)
class GateOptions(Group):
    min_robust_accuracy: MinRobustAccuracy | None = None
    min_recall: MinRecall | None = None
    min_f1: MinF1 | None = None
    max_planted_rate: MaxPlantedRate | None = None
    max_drop: MaxDrop | None = None
    max_clean_drop: MaxCleanDrop | None = None
    max_class_drop: MaxClassDrop | None = None


@dataclass(frozen=True)
class ScanOptions(Group):
    budget: Budget | None = None
    kinds: Kinds | None = None
    skip: Skip | None = None
    train: Train | None = None
    pairs: Pairs | None = None
    traffic: Traffic | None = None
    max_affected: MaxAffected | None = None
    max_rate: MaxRate | None = None


@dataclass(frozen=True)
class TrainingOptions(Group):
    epochs: Epochs | None = None
    patience: Patience | None = None
    batch_size: BatchSize | None = None
    learning_rate: LearningRate | None = None
    precision: Precision | None = None
    max_minutes: MaxMinutes | None = None
    vectors: Vectors | None = None
    size: Size | None = None
    kind: Kind | None = None
    base: Base | None = None
    word_match: WordMatch = False
    method: Method | None = None
    check_rows: CheckRows = 200


@dataclass(frozen=True)
class MethodOptions(Group):
    """Each hardening method takes some of these."""

    against: Against | None = None
    asides: Asides | None = None
    lexicon: Lexicon | None = None
    strength: Strength | None = None
    char_ngrams: CharNgrams = False
    rounds: Rounds | None = None
    actions: Actions | None = None
    warm_up_epochs: WarmUpEpochs | None = None
    fit_context: FitContext = False
    skip_easy: SkipEasy = False
