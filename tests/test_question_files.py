"""Question files as evaluation tools export them, and the options that name any other columns."""

import json

import pandas as pd
import pytest

import feint
from feint.data.examples import read_data
from feint.data.questions import read_questions
from feint.options.catalogue import DataOptions

Q, C, A, SAID = "Who sold it?", "Ada built the mill. Bo sold it.", "Bo", "Ada did."
CHAT = {"messages": [{"role": "user", "content": Q}]}
EXPORTS = {
    "ragas": {"user_input": Q, "retrieved_contexts": [C], "response": SAID, "reference": A},
    "ragas test set": {"user_input": Q, "reference_contexts": [C], "reference": A, "synthesizer_name": "single"},
    "ragas 0.1": {"question": Q, "contexts": [C], "answer": SAID, "ground_truth": A},
    "deepeval": {"input": Q, "actual_output": SAID, "expected_output": A, "context": None, "retrieval_context": [C]},
    "langsmith": {"inputs": {"question": Q, "context": C}, "outputs": {"answer": A}},
    "langsmith table": {"input_question": Q, "input_context": C, "output_answer": A},
    "langsmith results": {"inputs.question": Q, "inputs.context": C, "outputs.answer": SAID, "reference.answer": A},
    "llamaindex": {"query": Q, "query_by": {"type": "ai"}, "reference_contexts": [C], "reference_answer": A},
    "promptfoo": {"query": Q, "context": C, "__expected": f"icontains: {A}"},
    "promptfoo, two checks": {"query": Q, "context": C, "__expected1": "llm-rubric: is polite", "__expected2": A},
    "azure": {"query": Q, "context": C, "response": SAID, "ground_truth": A},
    "azure results": {"inputs.query": Q, "inputs.context": C, "inputs.response": SAID, "inputs.ground_truth": A},
    "mlflow 2": {"inputs": Q, "context": C, "outputs": SAID, "ground_truth": A},
    "mlflow agents": {"request": CHAT, "retrieved_context": [{"content": C, "doc_uri": "a"}], "expected_response": A},
    "mlflow 3": {"inputs": {"question": Q, "context": C}, "outputs": SAID, "expectations": {"expected_response": A}},
}


def read(data, **options):
    return [(q.text, q.passages, q.answers) for q in read_data(data, DataOptions(**options)).questions]


@pytest.mark.parametrize("tool", EXPORTS)
def test_a_tool_s_export_is_read_in_every_format(tmp_path, tool):
    rows = [EXPORTS[tool]] * 2
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (tmp_path / "a.json").write_text(json.dumps({"examples": rows}))
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv", index=False)
    for source in (rows, *tmp_path.iterdir()):
        assert read(source) == [(Q, (C,), (A,))] * 2


@pytest.mark.parametrize(
    ("checks", "answers"),
    [
        ([{"type": "equals", "value": A}, {"type": "cost", "threshold": 1}], (A,)),
        ([{"type": "not-contains", "value": "Ada"}], None),
        ([{"type": "contains", "value": A}, {"type": "contains", "value": "mill"}], None),
    ],
)
def test_only_a_check_for_one_answer_gives_the_answer(checks, answers):
    assert read([{"vars": {"question": Q, "context": C}, "assert": checks}]) == [(Q, (C,), answers)]


def test_options_name_any_other_columns(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text(f"Frage,Quelle,Antwort,team\n{Q},{C},{A},red\n")
    names = {"question_column": "Frage", "context_column": "2", "answer_column": "antwort"}
    figures = feint.evaluate(lambda pairs: [A] * len(pairs), path, by="team", **names)
    assert (figures["exact_match"], list(figures["by"])) == (100, ["red"])
    with pytest.raises(feint.FeintError, match="--question-column"):
        read(path)
    assert read([{"inputs": {"frage": Q, "context": C}}], question_column="inputs.frage") == [(Q, (C,), None)]


@pytest.mark.parametrize(
    ("row", "option", "column"),
    [
        ({"user_input": Q, "retrieved_contexts": [C], "reference_contexts": ["b"], "reference": A}, "context", "2"),
        ({"question": Q, "context": C, "answer": A, "reference": "page 7"}, "answer", "answer"),
        ({"question": Q, "query": "mill sale", "context": C, "answer": A}, "question", "question"),
        ({"question": Q, "wiki": C, "answer": A}, "context", "wiki"),
    ],
)
def test_a_column_in_doubt_is_refused_with_the_option_that_names_it(row, option, column):
    with pytest.raises(feint.FeintError, match=f"--{option}-column"):
        read([row])
    assert read([row], **{f"{option}_column": column}) == [(Q, (C,), (A,))]


def test_what_a_model_said_is_never_the_right_answer(capsys):
    assert read([{"user_input": Q, "retrieved_contexts": [C], "response": SAID}]) == [(Q, (C,), None)]
    assert "none of response was taken for the right answers; see --answer-column" in capsys.readouterr().err


def test_a_pipeline_s_questions_need_no_passages():
    rows = [{"input": Q, "expected_output": A}]
    assert read_questions(rows, DataOptions(), needs_context=False).questions[0].answers == (A,)
    with pytest.raises(feint.FeintError, match="--pipeline"):
        read(rows)
