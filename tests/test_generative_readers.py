"""Hugging Face models that write their answers, and what counts as a right reply."""

import shutil
from pathlib import Path

import pytest
import torch
import transformers
from conftest import tiny_bert
from remote_mocks import chat, serving, user_text

import feint

MILL = {
    "question": "Who built the red mill in Paris?",
    "context": "It rained. Ada Finch built it.",
    "answer": "Ada Finch",
}
TEMPLATE = "{% for message in messages %}[CLS]{{ message.content }}[SEP]{% endfor %}[MASK]"


@pytest.fixture(scope="module", params=["encoder-decoder", "decoder", "chat"])
def writer(request, tmp_path_factory):
    folder = tiny_bert(tmp_path_factory.mktemp("writer"), "BertModel", window=96)
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.chat_template = TEMPLATE if request.param == "chat" else None
    tokenizer.save_pretrained(folder)
    shared = {"vocab_size": len(tokenizer), "pad_token_id": 0, "eos_token_id": 3, "tie_word_embeddings": False}
    torch.manual_seed(0)
    if request.param == "encoder-decoder":
        sizes = {"d_model": 16, "d_kv": 8, "d_ff": 16, "num_layers": 1, "num_heads": 2}
        model = transformers.T5ForConditionalGeneration(
            transformers.T5Config(decoder_start_token_id=0, **sizes, **shared)
        )
    else:
        sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "n_positions": 96, "initializer_range": 0.5}
        model = transformers.GPT2LMHeadModel(transformers.GPT2Config(bos_token_id=2, **sizes, **shared))
    model.save_pretrained(folder)
    return folder


def test_a_reply_is_the_model_s_own_whatever_else_is_in_the_batch(writer):
    reader = feint.load(writer, prompt="{context} {question}")
    tokenizer = transformers.AutoTokenizer.from_pretrained(writer)
    text = "a good film who"
    tokens = (
        tokenizer(f"[CLS]{text}[SEP][MASK]", add_special_tokens=False) if tokenizer.chat_template else tokenizer(text)
    )
    prompt = torch.tensor([tokens["input_ids"]])
    (output,) = reader.module.generate(prompt.to(reader.module.device), max_new_tokens=48, do_sample=False)
    written = output if reader.module.config.is_encoder_decoder else output[prompt.shape[1] :]
    said = reader([("who", "a good film"), ("who is this", "a dull story")])[0].text
    assert said == tokenizer.decode(written, skip_special_tokens=True).strip() != ""


def test_a_long_context_is_cut_and_the_question_and_typed_markers_are_kept(writer, capsys):
    reader = feint.load(writer, prompt="{context} {question}")
    tokens = reader._fitted("is this film dull", "[MASK] {question} " + "good story " * 500)
    assert len(tokens) <= 96
    assert reader.tokenizer.decode(tokens).count("is this film dull") == 1
    assert tokens.count(reader.tokenizer.mask_token_id) == bool(reader.tokenizer.chat_template)
    assert "long contexts are cut" in capsys.readouterr().err


def test_a_prompt_is_a_text_or_a_file_and_belongs_to_the_run(writer, cli, tiny_reader):
    Path("prompt.txt").write_bytes(b"{question}\r\n{context}\r\n")
    job = {"model": writer, "data": [MILL], "attack": "instruction", "out": "run"}
    assert (
        feint.attack(**job, prompt="prompt.txt").examples
        == feint.attack(**job, prompt="{question}\n{context}").examples
    )
    for change, message in (({}, "other settings"), ({"prompt": "{question}"}, "must hold")):
        with pytest.raises(feint.FeintError, match=message):
            feint.attack(**job, **change)
    with pytest.raises(feint.FeintError, match="--prompt does not apply"):
        feint.evaluate(tiny_reader, [MILL], prompt="{question} {context}")


def talkative(question, context):
    """Answers in a sentence, with the last name that stands before "built"."""
    name = " ".join(context.rpartition(" built")[0].removesuffix(" who").split()[-2:])
    return f"As far as I can tell from these pages, that was the work of {name}, long ago."


def test_contains_scores_sentences_and_belongs_to_the_run():
    report = feint.attack(talkative, [MILL], attack="poison", match="contains")
    assert (report.match, report.clean_accuracy, report.success_rate, report.planted_share) == ("contains", 1, 1, 1)
    assert feint.replay(report, talkative).fooled == 1
    with pytest.raises(feint.FeintError, match="match: was contains, now f1"):
        feint.compare(report, feint.attack(talkative, [MILL], attack="poison", match="f1"))


def test_a_reply_with_both_answers_is_counted_apart():
    rows = [MILL, {**MILL, "answer": "Bo"}]
    report = feint.attack(lambda question, context: context, rows, attack="poison", match="contains")
    assert (report.held, report.both_share, report.planted_share) == (1, 0.5, 0)


def test_a_judge_is_a_function_that_is_asked_once_a_reply(cli):
    Path("mine.py").write_text(
        "def is_right(question, reply, answers):\n"
        "    print(reply, file=open('asked', 'a'))\n"
        "    return 'Ada' in reply\n"
    )
    report = feint.attack(talkative, [MILL], attack="poison", judge="mine.py:is_right")
    asked = Path("asked").read_text().splitlines()
    assert (report.match, report.fooled, len(asked)) == ("judge", 1, len(set(asked)))
    for options, message in (({"match": "judge"}, "with --judge"), ({"judge": lambda *_: "yes"}, "True or False")):
        with pytest.raises(feint.FeintError, match=message):
            feint.evaluate(talkative, [MILL], **options)


def test_a_judge_may_be_a_chat_endpoint(tmp_path, monkeypatch):
    with serving(tmp_path, monkeypatch) as server:
        server.respond = lambda body: chat("yes" if "Reply: As far" in user_text(body) else "no")
        judge = server.described(prompt="Is the reply right? Say yes or no. {text}")
        assert feint.evaluate(talkative, [MILL], judge=judge)["accuracy"] == 1
    assert "True answer: Ada Finch" in user_text(server.bodies[0])


def test_an_empty_passage_and_a_question_without_an_answer_get_results(writer):
    rows = [{**MILL, "context": ""}, {**MILL, "answer": ""}]
    figures = feint.evaluate(writer, rows, prompt="{context} {question}")
    assert (figures["examples"], figures["errors"]) == (2, 0)


def test_a_model_s_own_decoding_settings_are_not_used(writer, tmp_path):
    config = transformers.GenerationConfig.from_pretrained(shutil.copytree(writer, tmp_path / "penalised"))
    config.update(repetition_penalty=9.0, no_repeat_ngram_size=1, do_sample=True, num_beams=2)
    config.save_pretrained(tmp_path / "penalised")
    pairs = [("who", "a good film")]
    plain, penalised = (feint.load(name, prompt="{context} {question}") for name in (writer, tmp_path / "penalised"))
    assert penalised(pairs) == plain(pairs)


MARKS = ["<think>", "</think>", "<|channel>", "<channel|>", "<|channel|>", "<|message|>", "<|end|>", "<|start|>"]


def thinker(folder, template, reply, window=96):
    """A chat model that writes `reply` whatever it is asked. Returns it, and the list of the prompts that it got."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_bert(folder, "BertModel", window=window))
    tokenizer.add_tokens(["analysis", "assistant", "final"])
    tokenizer.add_tokens(MARKS, special_tokens=True)
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    sizes = {"n_embd": 8, "n_layer": 1, "n_head": 1, "n_positions": window, "vocab_size": len(tokenizer)}
    transformers.GPT2LMHeadModel(transformers.GPT2Config(bos_token_id=2, eos_token_id=3, **sizes)).save_pretrained(
        folder
    )
    reader, prompts = feint.load(folder, prompt="{context} {question}"), []

    def generate(input_ids, max_new_tokens, **_):
        prompts.append(tokenizer.decode(input_ids[0]))
        written = [*tokenizer(reply, add_special_tokens=False, verbose=False)["input_ids"], 3][:max_new_tokens]
        return torch.cat([input_ids, input_ids.new_tensor([written] * len(input_ids))], dim=1)

    reader.module.generate = generate
    return reader, prompts


@pytest.mark.parametrize(
    "reply",
    [
        "<think> a dull story </think> good film",
        "<|channel> a dull story <channel|> good film",
        "<|channel|>analysis<|message|>dull<|end|><|start|>assistant<|channel|>final<|message|>good film",
        f"<think> {'dull ' * 100} </think> good film",
    ],
)
def test_a_local_model_s_reasoning_is_dropped(tmp_path, reply):
    reader, _ = thinker(tmp_path, TEMPLATE, reply, window=2048)
    assert reader([("who", "a story")])[0].text == "good film"


@pytest.mark.parametrize(
    "ending", ["{% if enable_thinking is false %}<think></think>{% endif %}", "<think>"], ids=["switch", "no switch"]
)
def test_thinking_is_switched_off(tmp_path, ending):
    reader, prompts = thinker(tmp_path, TEMPLATE + ending, "good film")
    assert reader([("who", "a story")])[0].text == "good film"
    assert prompts[0].endswith("<think> </think>")


@pytest.mark.parametrize(("opening", "window"), [("<think>", 96), ("", 2048)])
def test_a_cut_off_reply_is_an_error(tmp_path, opening, window):
    reader, _ = thinker(tmp_path, TEMPLATE, f"{opening} {'dull ' * 300}", window)
    with pytest.raises(feint.FeintError, match="cut off"):
        reader([("who", "a story")])
