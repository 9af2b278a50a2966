"""The LexicalAT paper's tables, with its figures beside ours."""

from statistics import fmean, stdev

from common import table

from paper_cells import NO_TABLE, NOT_RUN, Results, beside
from paper_cells.lexicalat_cells import CORPORA, NETS, SEEDS, TABLE_8_SEED

TITLES = {
    **{"sst2": "SST-2", "sst5": "SST-5", "rt": "RT", "yelp": "Yelp"},
    **{"lstm": "LSTM", "cnn": "CNN", "distilbert": "DistilBERT", "bert-large": "BERT-large"},
    **{"plain": "plain", "synda": "SynDA", "conda": "ConDA", "vat": "VAT", "lexicalat": "LexicalAT"},
}
TABLE_5 = {  # on SST-2, SST-5, RT and Yelp, as far as the paper has them
    ("lstm", "plain"): (80.61, 40.54, 75.85, 60.94),
    ("lstm", "synda"): (80.20, 40.50),
    ("lstm", "conda"): (80.10, 41.10),
    ("lstm", "vat"): (81.16, 37.38, 75.94, 59.69),
    ("lstm", "lexicalat"): (81.60, 41.99, 76.12, 61.18),
    ("cnn", "plain"): (80.62, 40.81, 75.85, 60.77),
    ("cnn", "synda"): (80.00, 40.70),
    ("cnn", "conda"): (80.80, 42.10),
    ("cnn", "vat"): (None,),
    ("cnn", "lexicalat"): (81.58, 41.67, 76.22, 61.86),
    ("distilbert", "plain"): (None,),
    ("distilbert", "lexicalat"): (None,),
    ("bert-large", "plain"): (92.60, 55.07, 88.57, 66.76),
    ("bert-large", "lexicalat"): (93.03, 55.38, 88.68, 67.50),
}
VICTIMS = [(kind, method) for method in ("plain", "lexicalat") for kind in NETS]
TABLE_6 = {  # by the generator's corpus and net, for each of VICTIMS
    ("sst2", "lstm"): (69.91, 65.62, 76.44, 73.70),
    ("sst2", "cnn"): (68.81, 68.04, 74.62, 76.28),
    ("sst5", "lstm"): (35.16, 35.43, 38.73, 38.91),
    ("sst5", "cnn"): (34.98, 36.60, 37.65, 38.96),
    ("rt", "lstm"): (69.05, 68.78, 71.44, 70.61),
    ("rt", "cnn"): (62.90, 61.89, 69.88, 71.17),
}
TABLE_7 = {"none": 80.18, "hypernym": 79.96, "hyponym": 81.58, "synonym": 79.24, "neighbour": 81.33}
TABLE_8 = {"none": (80.81, 80.62), "lstm": (81.44, 80.89), "cnn": (81.22, 81.27)}


def percent(results: Results, cell: str, key: str = "test") -> str | None:
    return f"{100 * results[cell][key]:.1f}" if cell in results else None


def over_seeds(results: Results, name: str) -> str | None:
    found = [100 * results[cell]["test"] for seed in SEEDS if (cell := f"{name}-{seed}") in results]
    if len(found) > 1:
        return f"{fmean(found):.1f} ± {stdev(found):.1f}, {len(found)} seeds"
    return f"{found[0]:.1f}" if found else None


def table_5(results: Results) -> str:
    corpora, rows = (*CORPORA, "yelp"), []
    for (kind, method), papers in TABLE_5.items():
        own = [beside(over_seeds(results, f"{c}-{kind}-{method}"), p) for c, p in zip(corpora, papers, strict=False)]
        rows.append([f"{TITLES[kind]}, {TITLES[method]}", *own, *[""] * (len(corpora) - len(own))])
    return table(["Net and method", *map(TITLES.get, corpora)], rows)


def table_6(results: Results) -> str:
    return table(
        ["Attack set", *(f"{TITLES[kind]}, {TITLES[method]}" for kind, method in VICTIMS)],
        (
            [f"{TITLES[corpus]}, the {TITLES[kind]}'s"]
            + [
                beside(percent(results, f"{corpus}-{kind}-attack-set", "-".join(victim)), paper)
                for victim, paper in zip(VICTIMS, papers, strict=True)
            ]
            for (corpus, kind), papers in TABLE_6.items()
        ),
    )


def table_7(results: Results) -> str:
    cells = ("sst2-cnn-lexicalat-0" if left == "none" else f"sst2-cnn-without-{left}" for left in TABLE_7)
    figures = (beside(percent(results, cell), paper) for cell, paper in zip(cells, TABLE_7.values(), strict=True))
    return table(["Action left out", *TABLE_7], [["CNN on SST-2", *figures]])


def table_8(results: Results) -> str:
    def row(policy: str) -> list[str]:
        cells = (
            f"sst2-{kind}-" + (f"plain-{TABLE_8_SEED}" if policy == "none" else f"policy-{policy}") for kind in NETS
        )
        return [beside(percent(results, cell), paper) for cell, paper in zip(cells, TABLE_8[policy], strict=True)]

    return table(["Generator", *map(TITLES.get, NETS)], ([TITLES.get(p, "None"), *row(p)] for p in TABLE_8))


def curves(results: Results) -> str:
    charts = []
    for method in ("plain", "lexicalat"):
        history = results.get(f"sst5-lstm-{method}-0", {}).get("history", ())
        if points := [round(100 * row["dev_accuracy"], 1) for row in history if "dev_accuracy" in row]:
            axes = f'x-axis "epoch" 1 --> {len(points)}\ny-axis "dev accuracy" 20 --> 50'
            charts.append(f'```mermaid\nxychart-beta\ntitle "{TITLES[method]}"\n{axes}\nline {points}\n```')
    return "\n\n".join(charts) or NO_TABLE


def examples(results: Results) -> str:
    rows = results.get("sst5-lstm-examples", {}).get("examples", ())
    lines = [[row["original"], row["label"], row["text"], row["said"]] for row in rows]
    return table(["Text", "Label", "Rewrite", "The plain LSTM says"], lines) if rows else NO_TABLE


def tables(results: Results) -> dict[str, str]:
    peak = results.get("yelp-cnn-lexicalat-0", {}).get("peak_mb")
    made = {make.__name__: make(results) for make in (table_5, table_6, table_7, table_8, curves, examples)}
    return {**made, "yelp_memory": f"{peak:,.0f} MB" if peak else NOT_RUN}
