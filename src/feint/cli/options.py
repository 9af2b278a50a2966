"""Arguments and options that several commands take."""

from typing import Annotated

from typer import Argument, Option

DATA, SEARCH, TRAINING, QA = "Reading the data", "The attack", "Training", "Question answering"

Model = Annotated[
    str, Argument(help="A Hugging Face name or folder, a Feint model folder, file.py:function, or endpoint.toml.")
]
Data = Annotated[str, Argument(help="A CSV, TSV, JSON, JSON Lines, SQuAD or 'label text' file, gzipped or not.")]
Json = Annotated[bool, Option("--json", help="Print one JSON object instead of tables.")]
Seed = Annotated[int, Option(help="Decides every random choice.")]
Limit = Annotated[int | None, Option(help="Use a seeded sample of this many rows.")]
Device = Annotated[str, Option(help="auto, cpu, cuda, cuda:1 or mps.")]

Labels = Annotated[
    str | None, Option(help="The model's classes in the order of its output, as in neg,pos.", rich_help_panel=DATA)
]
TextColumn = Annotated[str | None, Option(help="The texts' column, by name or number.", rich_help_panel=DATA)]
LabelColumn = Annotated[str | None, Option(help="The labels' column, by name or number.", rich_help_panel=DATA)]
Encoding = Annotated[
    str | None, Option(help="Needed only if it is not UTF-8, UTF-16 or Windows-1252.", rich_help_panel=DATA)
]

Attack = Annotated[
    str | None,
    Option(help="synonym (the default), typo, disguise, aside or policy:FOLDER.", rich_help_panel=SEARCH),
]
MaxQueries = Annotated[int, Option(help="The most texts scored for one example.", rich_help_panel=SEARCH)]
MaxChange = Annotated[
    float, Option(help="The share of words that may change; one is always allowed.", rich_help_panel=SEARCH)
]
Asides = Annotated[str | None, Option(help="Your own remarks for aside, one a line.", rich_help_panel=SEARCH)]
Lexicon = Annotated[str | None, Option(help="Your own synonyms, as JSON or CSV.", rich_help_panel=SEARCH)]
Protect = Annotated[str | None, Option(help="Words to leave alone, with commas between.", rich_help_panel=SEARCH)]
OnlyLabel = Annotated[str | None, Option(help="Attack only the rows with this label.", rich_help_panel=SEARCH)]
Target = Annotated[str | None, Option(help="Count only a change to this label.", rich_help_panel=SEARCH)]

ModelOut = Annotated[str, Option(help="The new model's folder.")]
Dev = Annotated[str | None, Option(help="Rows to choose the best epoch on. Default: a held-out tenth of DATA.")]
Epochs = Annotated[
    int | None,
    Option(
        help="At most. Default: 100 for cnn and lstm, 3 for transformers, 1 or 2 on questions.",
        rich_help_panel=TRAINING,
    ),
]
Patience = Annotated[
    int | None,
    Option(help="Stop after this many epochs without gain. Default: 3, more on small data.", rich_help_panel=TRAINING),
]
BatchSize = Annotated[
    int | None,
    Option(help="Default: 64 for cnn and lstm, 32 for transformers, 8 for readers.", rich_help_panel=TRAINING),
]
LearningRate = Annotated[
    float | None, Option(help="Default: 1e-4 for cnn and lstm, 2e-5 for transformers.", rich_help_panel=TRAINING)
]
Precision = Annotated[
    str, Option(help="fp32, or bf16: far faster on hardware made for it, far slower on other.", rich_help_panel=TRAINING)
]

Tries = Annotated[int | None, Option(help="Keep the worst of this many attempts. Default: 8.", rich_help_panel=QA)]
Distractors = Annotated[int | None, Option(help="Sentences added to a passage. Default: 1.", rich_help_panel=QA)]
Shield = Annotated[bool, Option("--shield", help="Drop distracting sentences before reading.", rich_help_panel=QA)]
Selector = Annotated[
    str | None, Option(help="One defence instead: cosine, cross-encoder, detector or a folder.", rich_help_panel=QA)
]
Keep = Annotated[int | None, Option(help="How many sentences a selector keeps.", rich_help_panel=QA)]
Confidence = Annotated[
    float | None, Option(help="Or: keep enough to hold this much probability. Default: 0.95.", rich_help_panel=QA)
]
Abstain = Annotated[
    bool | None,
    Option(help='Allow "no answer". Default: unless every question in DATA has an answer.', rich_help_panel=QA),
]
