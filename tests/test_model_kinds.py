"""Model files, faster back ends, pairs of texts and thresholds."""

import joblib
import numpy as np
import pytest
from conftest import count_model, fitted_pipeline, review_rows, sorted_records, tiny_bert
from scipy.special import expit
from skops import io as skops

import feint

ROWS = review_rows()[:20]


def attacked(model, **options):
    return [record["attacked"] for record in sorted_records(feint.attack(model, ROWS, attack="synonym", **options))]


def test_a_pickle_is_opened_only_by_flag_and_a_skops_file_needs_none(tmp_path):
    joblib.dump(fitted_pipeline(), tmp_path / "a.joblib")
    skops.dump(fitted_pipeline(), tmp_path / "a.skops")
    with pytest.raises(feint.FeintError, match="--allow-pickle"):
        attacked(tmp_path / "a.joblib")
    assert (
        attacked(tmp_path / "a.joblib", allow_pickle=True)
        == attacked(tmp_path / "a.skops")
        == attacked(fitted_pipeline())
    )


def test_an_onnx_transformer_scores_like_its_source(exported, trained):
    texts = ["good", "the film is awful and the show is dull ."]
    assert np.allclose(
        feint.load(exported / "model.onnx").logits(texts), feint.load(trained("transformer")).logits(texts), atol=1e-4
    )
    assert attacked(exported) == attacked(trained("transformer"))


def test_an_onnx_pipeline_takes_texts(tmp_path):
    from skl2onnx import to_onnx
    from skl2onnx.common.data_types import StringTensorType

    types, locale = [("text", StringTensorType([None, 1]))], {"tfidfvectorizer": {"locale": "C"}}
    (tmp_path / "a.onnx").write_bytes(
        to_onnx(fitted_pipeline(), initial_types=types, options=locale).SerializeToString()
    )
    assert feint.evaluate(tmp_path / "a.onnx", ROWS)["accuracy"] == 1
    (tmp_path / "a.onnx").write_text("no model")
    with pytest.raises(feint.FeintError, match=r"a\.onnx: is no ONNX model"):
        feint.evaluate(tmp_path / "a.onnx", ROWS)


@pytest.mark.parametrize("backend", ["packed", "bf16", "onnx", "int8"])
def test_successes_found_on_a_faster_copy_fool_the_model_itself(trained, backend, caplog):
    device = "cpu" if backend == "packed" else "auto"
    report = feint.attack(trained("transformer"), ROWS, attack="synonym", backend=backend, device=device)
    fooled = [record for record in report.results() if record["status"] == "fooled"]
    said = feint.predict(trained("transformer"), [record["attacked"] for record in fooled])
    assert report.backend == backend
    assert not [record for record in caplog.records if record.name == "root"]
    assert [row["label"] for row in said] == [record["after"] for record in fooled]


def test_a_model_that_takes_no_token_types_is_exported_and_quantised_too(trained, tmp_path, monkeypatch):
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(trained("transformer"))
    sizes = {"dim": 16, "n_layers": 1, "n_heads": 2, "hidden_dim": 16, "id2label": {0: "neg", 1: "pos"}}
    design = transformers.DistilBertConfig(vocab_size=len(tokenizer), **sizes)
    transformers.DistilBertForSequenceClassification(design).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    assert feint.attack(tmp_path, ROWS[:2], attack="typo", backend="onnx").backend == "onnx"
    monkeypatch.setattr("feint.models.huggingface.fast_copies._has_integer_kernels", lambda model: False)
    assert feint.attack(tmp_path, ROWS[:2], attack="typo", backend="int8").backend == "int8"


@pytest.mark.parametrize(("field", "edited"), [(None, "hypothesis"), ("premise", "premise")])
def test_one_text_of_a_pair_is_edited_and_the_model_gets_both_in_order(field, edited):
    def model(pairs):
        return [[0.5, 2.0 * ("good" in first and "great" in second)] for first, second in pairs]

    row = {"premise": "a good film", "hypothesis": "a great film", "label": "pos"}
    (record,) = feint.attack(model, [row], attack="synonym", labels="neg,pos", field=field).results()
    assert (record["status"], record["field"], record["original"]) == ("fooled", edited, row[edited])
    assert record["inputs"] == {key: row[key] for key in ("premise", "hypothesis") if key != edited}


def test_a_transformer_reads_pairs(trained):
    row = {"sentence1": "the film", "sentence2": "is good ."}
    (record,) = feint.attack(trained("transformer"), [row], attack="synonym", gradients=True).results()
    margin = abs(np.diff(feint.load(trained("transformer")).logits([tuple(row.values())]))).item()
    assert record["details"]["margin"] == pytest.approx(margin, abs=1e-4)


def test_a_filter_is_evaded_at_its_own_threshold():
    def spam(texts):
        return [0.95 if "great" in text else 0.8 for text in texts]

    job = {"data": [("a great offer", "spam")], "attack": "typo", "labels": "ham,spam"}
    assert (feint.attack(spam, **job).fooled, feint.attack(spam, **job, threshold=0.9).fooled) == (0, 1)


def test_turning_one_watched_label_into_another_is_no_evasion():
    def model(texts):
        return expit([[3 if "stupid" in text else -3, -3 if "stupid" in text else 3, -3] for text in texts])

    job = {"data": [{"text": "so stupid", "labels": ["toxic"]}], "attack": "typo", "labels": "toxic,insult,fine"}
    assert feint.attack(model, **job, threshold=0.5).fooled == 1
    assert feint.attack(model, **job, threshold=0.5, only_label="toxic,insult").fooled == 0


def test_a_multi_label_transformer_takes_rows_with_several_labels(tmp_path):
    design = {"id2label": dict(enumerate("abc")), "problem_type": "multi_label_classification"}
    model = tiny_bert(tmp_path, "BertForSequenceClassification", **design)
    rows = [{"text": "a good film", "labels": ["a", "c"]}]
    assert list(feint.attack(model, rows, attack="typo", threshold=0.1).per_class) == ["a", "c"]
    with pytest.raises(feint.FeintError, match="item 1: expected one label"):
        feint.evaluate(count_model, rows)
