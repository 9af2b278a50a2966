"""What the LexicalAT paper does not measure, on SST-2: each method under a fresh search, and random actions."""

import random
from functools import partial
from itertools import product
from pathlib import Path

import torch
from common import Result, arrow, cells_parser, print_table, some_cells, without_paths
from trained import Net

import feint
from feint.data.examples import read_examples
from feint.papers.lexicalat import KEEP, Generator, draw
from feint.text.edits import apply

NETS = ("cnn", "lstm")
METHODS = ("lexicalat", "search", "synda", "conda", "vat")
DRAWS = 4


def random_actions(net: Net) -> Result:
    """The generator against random actions on as many words of each sentence, over a few draws."""
    generator, test = Generator.load(Path(net.model("lexicalat"))), read_examples(net.split("test"))
    models = {"plain": feint.load(net.model("plain")), "hard": feint.load(net.model("lexicalat"))}
    torch.manual_seed(net.seed)
    rng = random.Random(net.seed)
    rows: dict[str, list[tuple[str, str | None]]] = {"learned": [], "random": []}
    changed = tokens = 0
    for start in [*range(0, len(test.examples), 64)] * DRAWS:
        examples = test.examples[start : start + 64]
        texts = [example.text for example in examples]
        sources = generator.prepare(texts)
        with torch.no_grad():
            learned = draw(generator(sources))
        actions = torch.zeros_like(learned)
        for row, count in enumerate((learned != KEEP).sum(1).tolist()):
            replaces = sources[row].options != sources[row].options[:, :1]
            for place in rng.sample(replaces.any(-1).nonzero().flatten().tolist(), count):
                actions[row, place] = rng.choice(replaces[place].nonzero().flatten().tolist())
        changed += int((actions != KEEP).sum())
        tokens += sum(len(source.tokens) for source in sources)
        for name, taken in (("learned", learned), ("random", actions)):
            rewrites = map(apply, texts, generator.edits(sources, taken))
            rows[name] += zip(rewrites, (example.label for example in examples), strict=True)
    scores = {f"{m}_{kind}": feint.evaluate(models[m], rows[kind])["accuracy"] for m in models for kind in rows}
    return {**scores, "tokens_changed": changed / tokens}


def fresh_search(net: Net, method: str) -> Result:
    both = feint.compare(
        net.model("plain"), net.model(method), data=net.split("test"), attack="synonym", search="greedy"
    )
    return {"plain": without_paths(both["a"]), "hard": without_paths(both["b"]), "p": both["robust"]["p_value"]}


def main() -> None:
    given, cells = cells_parser(__doc__).parse_args(), {}
    for kind in NETS:
        net = Net(given.data, given.work, "sst2", kind)
        cells[f"{kind}-lexicalat-actions"] = partial(random_actions, net)
        cells |= {f"{kind}-{method}-attacked": partial(fresh_search, net, method) for method in METHODS}
    found = some_cells(given.results / "lexicalat", cells, given.cells)
    shares = ("clean_accuracy", "robust_accuracy", "success_rate")
    print_table(
        ["Net", "`--method`", "Clean accuracy", "Under `synonym`", "Its success rate", "p"],
        (
            [
                kind.upper(),
                f"`{method}`",
                *(arrow(run["plain"][key], run["hard"][key]) for key in shares),
                f"{run['p']:.1g}",
            ]
            for kind, method in product(NETS, METHODS)
            if (run := found.get(f"{kind}-{method}-attacked"))
        ),
        "methods",
    )
    print_table(
        ["Accuracy under random actions → the generator's", "Plain net", "LexicalAT's net", "Tokens changed"],
        (
            [
                kind.upper(),
                *(arrow(run[f"{own}_random"], run[f"{own}_learned"]) for own in ("plain", "hard")),
                f"{run['tokens_changed']:.0%}",
            ]
            for kind in NETS
            if (run := found.get(f"{kind}-lexicalat-actions"))
        ),
        "lexicalat-actions",
    )


if __name__ == "__main__":
    main()
