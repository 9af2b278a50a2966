"""Passages come back as what they were, also through the adapters of the real frameworks."""

import asyncio
import copy
import os
import subprocess
import sys
from collections import namedtuple
from pathlib import Path

import pytest

import feint
from feint.data.documents import texts_of
from feint.models import folders

QUESTION = "Who built the mill?"
TEXTS = ["Ada Finch built the mill. Novak built the barn.", "Novak built the dam.", "The mill is red."]
CLEANED = ["Ada Finch built the mill.", "", "The mill is red."]
SELECTOR = "def score(question, sentences):\n    return [float('Novak' not in sentence) for sentence in sentences]\n"
Hit = namedtuple("Hit", "text page")


@pytest.fixture
def shielding(tmp_path):
    (tmp_path / "selector.py").write_text(SELECTOR)
    return {"selector": f"{tmp_path}/selector.py:score", "keep": 2}


def reader(question, context):
    return "Ada Finch" if "Ada Finch" in context else None


def unnoted(documents):
    """The documents without an adapter's note of what they lost."""
    for node in (getattr(document, "node", document) for document in documents):
        (node.meta if hasattr(node, "meta") else node.metadata).pop("feint_dropped", None)
        if hasattr(node, "excluded_llm_metadata_keys"):
            node.excluded_llm_metadata_keys, node.excluded_embed_metadata_keys = [], []
    return documents


def langchain_document(text, page):
    from langchain_core.documents import Document

    return Document(text, metadata={"page": page}, id=str(page))


def haystack_document(text, page):
    from haystack import Document

    return Document(content=text, meta={"page": page}, id=str(page), score=0.5)


def llamaindex_document(text, page):
    from llama_index.core import Document

    return Document(text=text, metadata={"page": page}, id_=str(page))


def llamaindex_hit(text, page):
    from llama_index.core.schema import NodeWithScore, TextNode

    return NodeWithScore(node=TextNode(text=text, metadata={"page": page}, id_=str(page)), score=0.5)


def made(kind, texts):
    return [kind(text, page) for page, text in enumerate(texts)]


KINDS = [
    lambda text, page: text,
    lambda text, page: {"title": "Mills", "text": text, "page": page},
    lambda text, page: {"page_content": text, "metadata": {"page": page}},
    Hit,
    langchain_document,
    haystack_document,
    llamaindex_document,
    llamaindex_hit,
]


@pytest.mark.parametrize("kind", KINDS)
def test_passages_come_back_as_what_they_were(kind, shielding):
    given, shield = made(kind, TEXTS), feint.Shield(**shielding)
    cleaned = shield.filter(QUESTION, iter(given)).passages
    assert (cleaned[::2], texts_of(cleaned)[1]) == (made(kind, CLEANED)[::2], "")
    assert list(map(type, cleaned)) == list(map(type, given))
    assert shield.filter(QUESTION, given[2]).passages == given[2:]
    (said,) = shield.wrap(reader)([(QUESTION, given[::-1])])
    answered = feint.answer(reader, question=QUESTION, context=given[::-1], vote=True, **shielding)
    assert said.document is answered["document"] is given[0]
    assert given == made(kind, TEXTS)


@pytest.mark.parametrize("kind", [KINDS[1], langchain_document, haystack_document, llamaindex_hit])
def test_rows_of_data_may_hold_documents(kind):
    row = {"question": QUESTION, "passages": made(kind, TEXTS), "answer": "Ada Finch"}
    assert feint.evaluate(reader, [row])["f1"] == 100


@pytest.mark.parametrize("passage", [3, None, b"bytes", {"title": "Mills"}, {"text": ["a", "b"]}])
def test_what_is_no_passage_is_refused_by_its_place(passage):
    with pytest.raises(feint.FeintError, match="passage 2: expected a text"):
        feint.answer(reader, question=QUESTION, context=["Fine.", passage])


def test_the_langchain_compressor(shielding):
    from langchain_core.documents import BaseDocumentCompressor

    from feint.integrations.langchain import ShieldCompressor

    compressor, given = ShieldCompressor(**shielding), made(langchain_document, TEXTS)
    expected = made(langchain_document, CLEANED)[::2]
    assert isinstance(compressor, BaseDocumentCompressor)
    assert unnoted(compressor.compress_documents(given, QUESTION)) == expected
    assert compressor.compress_documents([], QUESTION) == []
    assert unnoted(asyncio.run(copy.deepcopy(compressor).acompress_documents(given, QUESTION))) == expected
    with pytest.raises(ValueError, match="vote"):
        ShieldCompressor(vote=True)


def test_the_llamaindex_postprocessor(shielding):
    from llama_index.core import SummaryIndex
    from llama_index.core.llms import MockLLM

    from feint.integrations.llamaindex import ShieldPostprocessor

    postprocessor, given = ShieldPostprocessor(**shielding), made(llamaindex_hit, TEXTS)
    expected = made(llamaindex_hit, CLEANED)[::2]
    restored = ShieldPostprocessor.from_json(postprocessor.to_json(), selector=shielding["selector"])
    assert unnoted(asyncio.run(restored.apostprocess_nodes(given, query_str=QUESTION))) == expected
    index = SummaryIndex([hit.node for hit in given])
    prompt = str(index.as_query_engine(llm=MockLLM(), node_postprocessors=[postprocessor]).query(QUESTION))
    assert "Ada Finch" in prompt
    assert "Novak" not in prompt
    with pytest.raises(feint.FeintError, match="a selector needs the question"):
        postprocessor.postprocess_nodes(given)
    with pytest.raises(ValueError, match="vote"):
        ShieldPostprocessor(vote=True)


def test_the_haystack_component(shielding):
    from haystack import Document, Pipeline

    from feint.integrations.haystack import ShieldFilter

    pipeline = Pipeline()
    pipeline.add_component("shield", ShieldFilter(Path(shielding["selector"]), keep=2))
    image = Document(id="image")
    inputs = {"shield": {"query": QUESTION, "documents": [*made(haystack_document, TEXTS), image]}}
    expected = [*made(haystack_document, CLEANED)[::2], image]
    assert unnoted(pipeline.run(inputs)["shield"]["documents"]) == expected
    assert unnoted(asyncio.run(pipeline.run_async(inputs))["shield"]["documents"]) == expected


def langchain(**settings):
    from feint.integrations.langchain import ShieldCompressor

    return ShieldCompressor(**settings)


def llamaindex(**settings):
    from feint.integrations.llamaindex import ShieldPostprocessor

    return ShieldPostprocessor(**settings)


def haystack(**settings):
    from feint.integrations.haystack import ShieldFilter

    adapter = ShieldFilter(**settings)
    adapter.warm_up()
    return adapter


def through_yaml(adapter):
    from haystack import Pipeline

    pipeline = Pipeline()
    pipeline.add_component("shield", adapter)
    restored = Pipeline.loads(pipeline.dumps(), allowed_modules=["feint.integrations.haystack"])
    restored.warm_up()
    return restored.get_component("shield")


def passed_on(adapter, question=QUESTION):
    if hasattr(adapter, "run"):
        return texts_of(adapter.run(question, made(haystack_document, TEXTS))["documents"])
    if hasattr(adapter, "compress_documents"):
        return texts_of(adapter.compress_documents(made(langchain_document, TEXTS), question))
    return texts_of(adapter.postprocess_nodes(made(llamaindex_hit, TEXTS), query_str=question))


ADAPTERS = [langchain, llamaindex, haystack]


@pytest.mark.parametrize(
    ("make", "reload"),
    [
        (haystack, through_yaml),
        (langchain, lambda adapter: adapter.model_validate_json(adapter.model_dump_json())),
        (langchain, lambda adapter: adapter.model_validate(adapter.model_dump())),
        (llamaindex, lambda adapter: adapter.from_json(adapter.to_json())),
    ],
)
def test_saved_settings_load_but_run_no_file(make, reload, shielding, tiny_selector, tmp_path):
    trained = make(selector=str(tiny_selector), keep=1)
    assert passed_on(reload(trained)) == passed_on(trained)
    adapter = make(**shielding)
    (tmp_path / "selector.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\n{SELECTOR}")
    with pytest.raises(Exception, match="may not name a file to run"):  # Each framework wraps it in its own error.
        reload(adapter)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("make", ADAPTERS)
def test_an_adapter_fails_as_it_starts(make, monkeypatch, tmp_path):
    monkeypatch.setattr("feint.shields.tagger.SHIPPED", tmp_path)
    (tmp_path / "words.bin").touch()
    folders.seal(tmp_path, {})
    (tmp_path / "words.bin").unlink()
    with pytest.raises(feint.FeintError, match="is missing, damaged or edited"):
        make()


@pytest.mark.parametrize("make", ADAPTERS)
def test_a_later_change_of_settings_is_obeyed_or_refused(make, shielding):
    adapter = make(**shielding)
    assert passed_on(adapter) == tuple(CLEANED[::2])
    if make is not haystack:
        assert passed_on(adapter.model_copy(update={"keep": 4})) == tuple(TEXTS)
    adapter.keep = 4
    assert passed_on(adapter) == tuple(TEXTS)
    with pytest.raises(feint.FeintError, match="must be one text"):
        passed_on(adapter, [QUESTION])
    adapter.prune = True
    with pytest.raises(feint.FeintError, match="--prune goes with the default shield"):
        passed_on(adapter)


@pytest.mark.parametrize("kind", [KINDS[1], KINDS[2], langchain_document, haystack_document, llamaindex_hit])
def test_hidden_text_in_metadata_does_not_pass(kind, shielding):
    given = [kind(TEXTS[2], "one\U000e0041\U000e0042")]
    result = feint.Shield(**shielding).filter(QUESTION, given)
    (left,) = result.passages
    shown = getattr(left, "meta", None) or getattr(left, "metadata", None) or left.get("metadata", left)
    assert (shown["page"], type(left), texts_of([left])) == ("one", type(given[0]), (TEXTS[2],))
    assert [(piece.reason, bool(piece.field)) for piece in result.dropped] == [("hidden", True)]
    assert given == [kind(TEXTS[2], "one\U000e0041\U000e0042")]


def test_haystack_reports_nothing_when_feint_loads_it():
    code = "import feint.integrations.haystack, haystack.telemetry._telemetry as sender; assert not sender.telemetry"
    environment = {name: value for name, value in os.environ.items() if name != "HAYSTACK_TELEMETRY_ENABLED"}
    assert subprocess.run([sys.executable, "-c", code], env=environment).returncode == 0


def test_an_adapter_keeps_only_a_few_shields_though_a_setting_changes_with_every_call():
    pytest.importorskip("langchain_core")
    from feint.integrations import KEPT_SHIELDS
    from feint.integrations.langchain import ShieldCompressor

    compressor = ShieldCompressor(selector=lambda question, sentences: [0.0] * len(sentences))
    for keep in range(1, 3 * KEPT_SHIELDS):
        compressor.keep = keep
        compressor.compress_documents([], "Who led them?")
    assert len(compressor._filter._shields) == KEPT_SHIELDS
