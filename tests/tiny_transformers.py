"""Tiny random Hugging Face classifiers of many families, with tokenizers that are built here."""

from typing import NamedTuple

import numpy as np
import torch
import transformers
from conftest import BAD, GOOD, THINGS
from tokenizers import Tokenizer, models, pre_tokenizers, processors

WORDS = ["<s>", "<pad>", "</s>", "<unk>", *GOOD, *BAD, *THINGS, *"the this This is a and long text .".split()]
START, PAD, END = 0, 1, 2
WINDOW = 24
# Each template is for a single text and for a pair.
WRAPPED = ("<s> $A </s>", "<s> $A </s> $B:1 </s>:1")
BARE = ("$A", "$A $B")
ENDED = ("$A </s>", "$A </s> $B </s>")
CLASS_TOKEN_LAST = ("$A </s> <s>", "$A </s> $B:1 </s>:1 <s>:1")

SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
ENCODER = {**SIZES, "max_position_embeddings": WINDOW, "initializer_range": 0.3}
OFFSET_ENCODER = {**ENCODER, "max_position_embeddings": WINDOW + 2}
DECODER = {**ENCODER, "num_key_value_heads": 2}
GPT2 = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": WINDOW, "initializer_range": 0.3}
BART = {"d_model": 16, "max_position_embeddings": WINDOW, "init_std": 0.3} | {
    f"{half}_{name}": size
    for half in ("encoder", "decoder")
    for name, size in {"layers": 1, "attention_heads": 2, "ffn_dim": 32}.items()
}
T5 = {"d_model": 16, "d_kv": 8, "d_ff": 32, "num_layers": 1, "num_heads": 2, "decoder_start_token_id": PAD}
XLNET = {"d_model": 16, "n_layer": 1, "n_head": 2, "d_inner": 32, "initializer_range": 0.3}
TYPES = {"model_input_names": ["input_ids", "token_type_ids", "attention_mask"]}
LIMITED = {"model_max_length": WINDOW}


class Family(NamedTuple):
    model_type: str
    config: dict
    template: tuple = WRAPPED
    tokenizer: dict | None = None
    window: int | None = WINDOW


FAMILIES = {
    "bert": Family("bert", ENCODER, tokenizer=TYPES),
    "bert, cut on the left": Family("bert", ENCODER, tokenizer={"truncation_side": "left", "padding_side": "left"}),
    "distilbert": Family("distilbert", {**ENCODER, "hidden_dim": 32}),
    "electra": Family("electra", ENCODER, tokenizer=TYPES),
    "deberta-v2": Family("deberta-v2", {**ENCODER, "pooler_hidden_size": 16}),
    "modernbert": Family("modernbert", {**ENCODER, "cls_token_id": START, "sep_token_id": END}),
    "roberta": Family("roberta", OFFSET_ENCODER),
    "xlm-roberta, limit too high": Family("xlm-roberta", OFFSET_ENCODER, tokenizer={"model_max_length": WINDOW + 2}),
    "camembert": Family("camembert", OFFSET_ENCODER),
    "mpnet": Family("mpnet", OFFSET_ENCODER),
    "data2vec": Family("data2vec-text", OFFSET_ENCODER),
    "fnet": Family("fnet", ENCODER, tokenizer={"model_input_names": ["input_ids", "token_type_ids"]}),
    "convbert": Family("convbert", {**ENCODER, "embedding_size": 16}),
    "xlnet": Family("xlnet", XLNET, CLASS_TOKEN_LAST, {**TYPES, **LIMITED, "padding_side": "left"}),
    "xlnet, no limit": Family("xlnet", XLNET, CLASS_TOKEN_LAST, TYPES, window=None),
    "gpt2, no pad token": Family("gpt2", {**GPT2, "pad_token_id": None}, BARE, {"pad_token": None}),
    "gpt2, no end token": Family("gpt2", {**GPT2, "pad_token_id": None}, BARE, {"pad_token": None, "eos_token": None}),
    "gpt2, pad tokens differ": Family("gpt2", {**GPT2, "pad_token_id": END}, BARE),
    "llama, pad tokens differ": Family("llama", DECODER, BARE, {"pad_token": "</s>", "padding_side": "left"}),
    "llama, ends with its pad token": Family("llama", {**DECODER, "pad_token_id": None}, ENDED, {"pad_token": None}),
    "mistral": Family("mistral", DECODER, BARE),
    "gemma": Family("gemma", {**DECODER, "head_dim": 8}, BARE),
    "bart": Family("bart", BART),
    "bart, pads with its end token": Family("bart", BART, tokenizer={"pad_token": "</s>"}),
    "t5": Family("t5", T5, ENDED, LIMITED),
}


def make_tokenizer(template=WRAPPED, **settings):
    backend = Tokenizer(models.WordLevel({word: index for index, word in enumerate(WORDS)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    backend.post_processor = processors.TemplateProcessing(*template, [("<s>", START), ("</s>", END)])
    defaults = {"pad_token": "<pad>", "eos_token": "</s>", "model_input_names": ["input_ids", "attention_mask"]}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=backend, unk_token="<unk>", **defaults | settings)


def make_model(name, auto_class=transformers.AutoModelForSequenceClassification, **changes):
    family = FAMILIES[name]
    tokens = {"vocab_size": len(WORDS), "bos_token_id": START, "pad_token_id": PAD, "eos_token_id": END}
    config = transformers.AutoConfig.for_model(
        family.model_type, **{"num_labels": 3} | tokens | family.config | changes
    )
    torch.manual_seed(0)
    return auto_class.from_config(config).eval()


def save_family(name, folder, **changes):
    family = FAMILIES[name]
    make_model(name, **changes).save_pretrained(folder)
    make_tokenizer(family.template, **family.tokenizer or {}).save_pretrained(folder)
    return folder


def pipeline_of(folder):
    # Without use_kernels=False, transformers may fetch code from the hub.
    return transformers.pipeline("text-classification", str(folder), device="cpu", model_kwargs={"use_kernels": False})


def pipeline_scores(pipeline, texts, window=WINDOW):
    """The pipeline's probabilities in the order of its classes, for one text or pair at a time."""
    classes = [label for _, label in sorted(pipeline.model.config.id2label.items())]
    inputs = [text if isinstance(text, str) else {"text": text[0], "text_pair": text[1]} for text in texts]
    results = pipeline(inputs, top_k=None, truncation=window is not None, max_length=window)
    by_label = [{entry["label"]: entry["score"] for entry in result} for result in results]
    return np.array([[scores[label] for label in classes] for scores in by_label])
