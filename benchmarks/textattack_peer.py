"""Run one TextAttack recipe for `against_textattack.py`. This file runs in TextAttack's own environment.

It reads a job from standard input and writes the result to the file that the job names.
"""

import json
import sys
import time
from pathlib import Path

import nltk
import torch

nltk.download = lambda *_, **__: True  # the data are installed beforehand

import textattack  # noqa: E402
from textattack.attack_recipes import DeepWordBugGao2018, PWWSRen2019  # noqa: E402
from textattack.attack_results import SkippedAttackResult, SuccessfulAttackResult  # noqa: E402
from textattack.models.wrappers import ModelWrapper  # noqa: E402


class Counting(ModelWrapper):
    """Counts the texts that really reach the model: TextAttack's own count includes its cache's hits."""

    def __init__(self, model, score):
        self.model, self.score, self.texts = model, score, 0

    def __call__(self, texts):
        self.texts += len(texts)
        return self.score(texts)


def transformer(name, tokenizer_name):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    model = AutoModelForSequenceClassification.from_pretrained(name).eval()
    tokenizer = AutoTokenizer.from_pretrained(tokenizer_name)

    @torch.no_grad()
    def score(texts):  # padded to the batch; the stock wrapper pads to 512 tokens
        return model(**tokenizer(texts, padding=True, truncation=True, return_tensors="pt")).logits

    return Counting(model, score)


def tfidf(rows):
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    model = make_pipeline(TfidfVectorizer(), LogisticRegression(C=4, max_iter=1000)).fit(*zip(*rows, strict=True))
    return Counting(model, model.predict_proba)


def main():
    job = json.load(sys.stdin)
    victim = tfidf(job["train"]) if job["model"] == "tfidf" else transformer(job["model"], job["tokenizer"])
    attack = {"pwws": PWWSRen2019, "deepwordbug": DeepWordBugGao2018}[job["recipe"]].build(victim)
    textattack.shared.utils.set_seed(0)
    for label in (0, 1):  # WordNet loads on first use, which is start-up
        attack.attack("a fine film about a dull town", label)
    victim.texts, started = 0, time.perf_counter()
    results = [attack.attack(text, label) for text, label in job["rows"]]
    seconds = time.perf_counter() - started
    attacked = sum(not isinstance(result, SkippedAttackResult) for result in results)
    successes = [
        {"original": text, "attacked": result.perturbed_result.attacked_text.text, "gold": label}
        for (text, label), result in zip(job["rows"], results, strict=True)
        if isinstance(result, SuccessfulAttackResult)
    ]
    figures = {"examples": len(results), "seconds": seconds, "success_rate": len(successes) / attacked}
    figures["mean_queries"] = (victim.texts - len(results) + attacked) / attacked
    Path(job["out"]).write_text(json.dumps({**figures, "successes": successes}))


if __name__ == "__main__":
    main()
