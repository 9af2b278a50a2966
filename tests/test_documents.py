"""Passages come back as what they were, also through the adapters of the real frameworks."""

import asyncio
import copy
from collections import namedtuple
from pathlib import Path

import pytest

import feint
from feint.data.documents import texts_of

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
    assert compressor.compress_documents(given, QUESTION) == expected
    assert compressor.compress_documents([], QUESTION) == []
    for same in (ShieldCompressor.model_validate_json(compressor.model_dump_json()), copy.deepcopy(compressor)):
        assert asyncio.run(same.acompress_documents(given, QUESTION)) == expected
    with pytest.raises(ValueError, match="vote"):
        ShieldCompressor(vote=True)


def test_the_llamaindex_postprocessor(shielding):
    from llama_index.core import SummaryIndex
    from llama_index.core.llms import MockLLM

    from feint.integrations.llamaindex import ShieldPostprocessor

    postprocessor, given = ShieldPostprocessor(**shielding), made(llamaindex_hit, TEXTS)
    expected = made(llamaindex_hit, CLEANED)[::2]
    restored = ShieldPostprocessor.from_json(postprocessor.to_json())
    assert asyncio.run(restored.apostprocess_nodes(given, query_str=QUESTION)) == expected
    index = SummaryIndex([hit.node for hit in given])
    prompt = str(index.as_query_engine(llm=MockLLM(), node_postprocessors=[postprocessor]).query(QUESTION))
    assert "Ada Finch" in prompt
    assert "Novak" not in prompt
    with pytest.raises(feint.FeintError, match="needs the question"):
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
    expected = {"shield": {"documents": [*made(haystack_document, CLEANED)[::2], image]}}
    assert pipeline.run(inputs) == expected
    restored = Pipeline.loads(pipeline.dumps(), allowed_modules=["feint.integrations.haystack"])
    assert asyncio.run(restored.run_async(inputs)) == expected
