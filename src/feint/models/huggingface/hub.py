"""Loading from the Hugging Face hub or a folder: safetensors only, and never remote code."""

import copy
import json
import os
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple

import huggingface_hub.constants
import torch
import transformers
from safetensors import SafetensorError, safe_open
from transformers.utils import cached_file

from feint.errors import FeintError
from feint.fingerprints import digest
from feint.models import torch_modules
from feint.models.folders import ADAPTER, CONFIG, HEAD, PICKLED_HEAD

Design = Literal["classifier", "headed encoder", "extractive", "decoder", "encoder-decoder"]

ADAPTER_WEIGHTS = "adapter_model.safetensors"
ADAPTER_PREFIX = "base_model.model."  # PEFT puts this before the name of each weight.
LAST_LAYER = re.compile(r"(classifier|score|logits_proj|(classifier|classification_head)\.out_proj)\.weight")

FALLBACK_WINDOW = 512  # This many tokens are read where a model states no limit.
NO_LIMIT = 10**9  # A tokenizer without a limit states one that is larger than this.
# Like the RoBERTa family, these number their positions from just after the padding token's id.
OFFSET_POSITIONS = "camembert data2vec-text esm ibert layoutlmv3 lilt longformer luke markuplm xmod".split()
GENERATIVE_DESIGNS = ("ForCausalLM", "LMHeadModel", "ForConditionalGeneration")
GENERATIVE_TASKS = ("CAUSAL_LM", "SEQ_2_SEQ_LM")  # These are PEFT's names.
# These say where and how a model was saved, and change none of its outputs.
INCIDENTAL_SETTINGS = "_name_or_path _from_model_config architectures transformers_version dtype label2id".split()
TOKENIZER_SETTINGS = "chat_template model_input_names model_max_length truncation_side eos_token pad_token".split()

# The hub's client reads this as it loads, and a user may have imported it before Feint.
if os.environ.get("HF_HUB_DISABLE_TELEMETRY") == "1":
    huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY = True


class Repository(NamedTuple):
    """A folder, or a hub model pinned to a commit so that all its files belong together."""

    name: str
    commit: str | None

    @classmethod
    def open(cls, name: str, revision: str | None = None) -> "Repository":
        """Look up the commit that a branch or tag stands for. Without a network, the cache answers."""
        if Path(name).is_dir():
            return cls(name, None)
        unpinned = cls(name, revision)
        found = unpinned.file(CONFIG) or unpinned.file(ADAPTER)
        if found is None:
            raise OSError(f"found no config.json at {revision or 'main'}, online or in the cache")
        return cls(name, found.parent.name)  # The cache keeps a commit's files in a folder named after it.

    def file(self, filename: str) -> Path | None:
        """The file on this machine, downloaded if need be. None if the model has no such file."""
        if Path(self.name).is_dir():
            path = Path(self.name, filename)
            return path if path.is_file() else None
        found = cached_file(self.name, filename, revision=self.commit, _raise_exceptions_for_missing_entries=False)
        return Path(found) if found else None

    @property
    def pinned(self) -> dict[str, Any]:
        """Options for `from_pretrained`. Given "main", transformers may ask the hub to convert pickled weights."""
        return {"revision": self.commit, "trust_remote_code": False}

    def config(self, **changes: Any) -> Any:
        return transformers.AutoConfig.from_pretrained(self.name, **self.pinned, **changes)

    def tokenizer(self) -> Any:
        tokenizer = transformers.AutoTokenizer.from_pretrained(self.name, **self.pinned)
        if len(tokenizer) <= len(tokenizer.all_special_tokens):
            raise FeintError(f"{self.name}: has no tokenizer files; save the tokenizer beside the model")
        if tokenizer.pad_token is None:
            tokenizer.pad_token = tokenizer.eos_token
        # This keeps a "[SEP]" that a user typed as text. `save_pretrained` puts the user's setting back.
        tokenizer.split_special_tokens = True
        return tokenizer

    def adapter(self) -> "Adapter | None":
        """None if there is none, or if a whole model lies beside it, which transformers loads."""
        if (settings_file := self.file(ADAPTER)) is None:
            return None
        if (weights_file := self.file(ADAPTER_WEIGHTS)) is None:
            raise FeintError(f"{self.name}: is an adapter without {ADAPTER_WEIGHTS}, and only safetensors are loaded")
        is_whole = self.file("model.safetensors") or self.file("model.safetensors.index.json")
        return None if is_whole else Adapter(self.name, settings_file, weights_file)


class Adapter:
    """A PEFT adapter, such as LoRA: a few weights that change a base model, which the adapter names."""

    def __init__(self, name: str, settings_file: Path, weights_file: Path) -> None:
        self.name = name
        self.folder = weights_file.parent
        self.settings: dict[str, Any] = json.loads(settings_file.read_bytes())
        with safe_open(weights_file, "pt") as weights:
            keys = weights.keys()
            self.shapes = {key.removeprefix(ADAPTER_PREFIX): weights.get_slice(key).get_shape() for key in keys}

    def base(self) -> Repository:
        """The model that the adapter changes."""
        name = self.settings.get("base_model_name_or_path")
        if not name:
            raise FeintError(f"{self.name}: its {ADAPTER} names no base model")
        try:
            base = Repository.open(name, self.settings.get("revision"))
        except (OSError, ValueError) as error:
            raise FeintError(f"{self.name}: is a PEFT adapter whose base model, {name}, was not found") from error
        if base.file(ADAPTER):
            raise FeintError(f"{self.name}: its base model, {name}, is an adapter too; merge that one first")
        return base

    def class_count(self) -> int | None:
        """The size of the adapter's classification head, which its settings do not record."""
        return next((shape[0] for key, shape in self.shapes.items() if LAST_LAYER.fullmatch(key)), None)

    def merged_into(self, module: Any, new_head: bool) -> Any:
        """A plain model that scores as the adapted one does. With `new_head`, a head of another size is left out."""
        from peft import PeftConfig, PeftModel  # It takes seconds to import.

        settings = PeftConfig.from_pretrained(str(self.folder))
        if settings.is_prompt_learning:
            kind = self.settings["peft_type"]
            raise FeintError(f"{self.name}: a {kind} adapter cannot be merged; load it yourself and pass a function")
        if settings.task_type in GENERATIVE_TASKS:  # The module may have a classifier's head, which cannot generate.
            settings.task_type = None
        self._make_room_for_tokens(module)
        with warnings.catch_warnings():
            # PEFT only warns when the file lacks some of the adapter's weights.
            warnings.filterwarnings("error", message=".*missing adapter keys")
            warnings.filterwarnings("ignore", message="Some weights of")  # That is the head which is left out.
            try:
                adapted = PeftModel.from_pretrained(
                    module, str(self.folder), config=settings, ignore_mismatched_sizes=new_head, torch_device="cpu"
                )
            except (KeyError, UserWarning) as error:
                raise FeintError(f"{self.name}: its weights do not fit its base model: {error!s:.300}") from error
        merged = adapted.merge_and_unload()
        vars(merged).pop("peft_config", None)
        return merged.requires_grad_()

    def _make_room_for_tokens(self, module: Any) -> None:
        """An adapter that has added tokens, such as a chat template's, holds the whole of the longer table."""
        table = module.get_input_embeddings()
        place = next(name for name, layer in module.named_modules() if layer is table)
        shape = self.shapes.get(f"{place}.weight") or self.shapes.get(f"{place}.base_layer.weight")
        if shape and shape[0] != len(table.weight):
            module.resize_token_embeddings(shape[0], mean_resizing=False)


@contextmanager
def quietly() -> Iterator[None]:
    """Hide transformers' progress bars and load reports inside the block. Feint says what matters in them."""
    logging = transformers.utils.logging
    level = logging.get_verbosity()
    had_bars = logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


@contextmanager
def _loading(name: str) -> Iterator[None]:
    """Turn the libraries' failures inside the block into one error that names the model."""
    try:
        with quietly():
            yield
    except FeintError:
        raise
    except (OSError, ImportError, ValueError, RuntimeError, SafetensorError) as error:
        place = "this folder" if Path(name).is_dir() else "a folder of that name or the Hugging Face hub"
        reason = " ".join(str(error).split())[:300]
        raise FeintError(f"{name}: no model could be loaded from {place}: {reason}") from error


def commit_of(name: str, revision: str | None = None) -> str | None:
    """The commit that a revision of a hub model stands for now. None for a folder."""
    with _loading(name):
        return Repository.open(name, revision).commit


def design_of(name: str, revision: str | None = None) -> Design:
    """What the model's configuration says that it does. The two that write text are "decoder" and "encoder-decoder"."""
    with _loading(name):
        repository = Repository.open(name, revision)
        adapter = repository.adapter()
        task = adapter.settings.get("task_type") if adapter else None
        if task not in (None, *GENERATIVE_TASKS):
            return "extractive" if task == "QUESTION_ANS" else "classifier"
        config = (adapter.base() if adapter else repository).config()
        classes = config.architectures or ()
        if not any("For" in design for design in classes) and any(map(repository.file, (HEAD, PICKLED_HEAD))):
            return "headed encoder"
    if task or any(design.endswith(GENERATIVE_DESIGNS) for design in classes):
        return "encoder-decoder" if config.is_encoder_decoder else "decoder"
    return "extractive" if any("ForQuestionAnswering" in design for design in classes) else "classifier"


def find_file(name: str, commit: str | None, filename: str) -> Path | None:
    """One of the model's files, on this machine. None if it has no such file."""
    with _loading(name):
        return Repository(name, commit).file(filename)


def load_config_and_tokenizer(name: str) -> tuple[Any, Any]:
    with _loading(name):
        repository = Repository.open(name)
        return repository.config(), repository.tokenizer()


def load_pretrained(
    auto_class: str, name: str, device: torch.device, revision: str | None = None, **changes: Any
) -> tuple[Any, Any, bool]:
    """The model in fp32, its tokenizer, and whether any weights were missing and so are random.

    `changes` replace settings of its configuration. A PEFT adapter is merged into its base model.
    """
    with _loading(name):
        repository = Repository.open(name, revision)
        adapter = repository.adapter()
        base = adapter.base() if adapter else repository
        config = (repository if repository.file(CONFIG) else base).config(**changes)
        if adapter and not changes:
            config.num_labels = adapter.class_count() or config.num_labels
        module, random_weights = _weights(auto_class, base, config, may_resize=bool(adapter or changes))
        if adapter:
            module = adapter.merged_into(module, new_head=bool(changes))
            random_weights -= set(adapter.shapes)  # A head is among them if it was saved whole.
        tokenizer = (repository if adapter and repository.file("tokenizer_config.json") else base).tokenizer()
    text_config = module.config.get_text_config()
    if getattr(text_config, "pad_token_id", None) is None:
        text_config.pad_token_id = _spare_token(tokenizer)
    # A bare encoder is often saved without its pooler, which nothing here reads.
    return module.to(device).eval(), tokenizer, any(not key.startswith("pooler.") for key in random_weights)


def _weights(auto_class: str, repository: Repository, config: Any, may_resize: bool) -> tuple[Any, set[str]]:
    """The module, and the names of the weights that its files did not supply."""
    if str(getattr(config, "transformers_weights", "")).endswith(".bin"):
        raise FeintError(f"{repository.name}: its config.json names pickled weights, and only safetensors are loaded")
    # A configuration can name kernels, which transformers would fetch from the hub and run.
    if config._attn_implementation != "eager":
        config._attn_implementation = None
    config._experts_implementation = None
    module, report = getattr(transformers, auto_class).from_pretrained(
        repository.name,
        config=config,
        use_safetensors=True,
        use_kernels=False,
        dtype=torch.float32,
        ignore_mismatched_sizes=may_resize,
        output_loading_info=True,
        **repository.pinned,
    )
    return module, {*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])}


def _spare_token(tokenizer: Any) -> int | None:
    """A padding token for a model that names none.

    A decoder classifies at the last token that is not padding, so this must be one that ends no text.
    """
    if tokenizer("a")["input_ids"][-1:] == [tokenizer.pad_token_id]:
        return 1 if tokenizer.pad_token_id == 0 else 0  # Every text ends with that one, so any other will do.
    return tokenizer.pad_token_id


def save_pretrained(module: Any, tokenizer: Any, folder: Path) -> None:
    """Write a plain Hugging Face folder, with the tokenizer's settings as the user had them."""
    as_loaded = copy.copy(tokenizer)
    as_loaded.split_special_tokens = tokenizer.init_kwargs.get("split_special_tokens", False)
    with quietly():
        module.save_pretrained(folder)
        as_loaded.save_pretrained(folder)


def fingerprint(module: Any, tokenizer: Any) -> str:
    """Changes with all that decides the model's output: its weights, settings, tokenizer and chat template."""
    generation = getattr(module, "generation_config", None)
    return digest(
        torch_modules.fingerprint(module),
        settings_fingerprint(module.config, tokenizer),
        generation and _deciding(generation),
    )


def settings_fingerprint(config: Any, tokenizer: Any) -> str:
    """As `fingerprint`, without the weights."""
    if tokenizer.is_fast:
        # Each call sets the last two anew.
        rules = json.loads(tokenizer.backend_tokenizer.to_str()) | {"truncation": None, "padding": None}
    else:
        options = {name: value for name, value in tokenizer.init_kwargs.items() if isinstance(value, bool)}
        rules = {"class": type(tokenizer).__name__, "words": tokenizer.get_vocab(), **options}
    settings = [getattr(tokenizer, name) for name in TOKENIZER_SETTINGS]
    return digest(_deciding(config), rules, settings)


def _deciding(config: Any) -> dict[str, Any]:
    settings = json.loads(config.to_json_string(use_diff=False))
    return {name: value for name, value in settings.items() if name not in INCIDENTAL_SETTINGS}


def first_position(config: Any) -> int:
    """The position id of a text's first token."""
    if config.model_type == "mpnet":  # It ignores the padding token of its configuration.
        return 2
    is_offset = "roberta" in config.model_type or config.model_type in OFFSET_POSITIONS
    return int(config.pad_token_id) + 1 if is_offset else 0


def token_limit(config: Any, tokenizer: Any) -> int | None:
    """The most tokens that the model takes at once. None if neither it nor its tokenizer states a limit."""
    positions = getattr(config.get_text_config(), "max_position_embeddings", None) or 0  # XLNet has -1 for no limit.
    limits = (positions - first_position(config), tokenizer.model_max_length)
    return min((int(limit) for limit in limits if 0 < limit < NO_LIMIT), default=None)


def window_of(config: Any, tokenizer: Any) -> int:
    """As `token_limit`, for a caller that needs a number."""
    return token_limit(config, tokenizer) or FALLBACK_WINDOW
