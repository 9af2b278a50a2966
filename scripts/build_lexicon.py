"""Compile WordNet 3.0 into the table that ships in the package.

    apt-get install wordnet-base
    python scripts/build_lexicon.py /usr/share/wordnet

The table keeps single lower-case words, their senses with corpus counts, hypernyms, similar
adjectives and antonyms. It drops glosses, names, phrases, and words marked as slurs, obscene,
archaic or trade names. File formats: wndb(5WN) and cntlist(5WN).
"""

import argparse
import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path

FILES = {"NOUN": "noun", "VERB": "verb", "ADJ": "adj", "ADV": "adv"}
POINTER_POS = {"n": "NOUN", "v": "VERB", "a": "ADJ", "s": "ADJ", "r": "ADV"}
SENSE_KEY_POS = {"1": "NOUN", "2": "VERB", "3": "ADJ", "4": "ADV", "5": "ADJ"}
# Usage domains: archaism, disparagement, ethnic slur, obscenity, trade name, trademark.
UNWANTED_USAGE = {"07073447", "06717170", "06718862", "07124340", "06845599", "06851742"}
COMMON_WORD = re.compile(r"[a-z]{2,}(-[a-z]+)*")
TARGET = Path(__file__).parents[1] / "src/feint/resources/wordnet.json.gz"

Key = tuple[str, str]  # part of speech, byte offset
Pointer = tuple[str, Key, int, int]  # symbol, target synset, source word, target word (0: all)


def entries(path: Path) -> Iterator[list[str]]:
    """The fields of each line, without the licence header and the gloss."""
    for line in path.read_text(encoding="ascii").splitlines():
        if not line.startswith(" "):
            yield line.split(" | ")[0].split()


def read_synsets(folder: Path) -> dict[Key, tuple[list[str], list[Pointer]]]:
    synsets = {}
    for pos, name in FILES.items():
        for fields in entries(folder / f"data.{name}"):
            end = 4 + 2 * int(fields[3], 16)
            words = [re.sub(r"\(\w+\)$", "", word) for word in fields[4:end:2]]
            pointers = []
            for at in range(end + 1, end + 1 + 4 * int(fields[end]), 4):
                symbol, offset, kind, link = fields[at : at + 4]
                pointers.append((symbol, (POINTER_POS[kind], offset), int(link[:2], 16), int(link[2:], 16)))
            synsets[pos, fields[0]] = words, pointers
    return synsets


def wanted(words: list[str], pointers: list[Pointer]) -> list[str]:
    marked = {source for symbol, key, source, _ in pointers if symbol == ";u" and key[1] in UNWANTED_USAGE}
    return [w for n, w in enumerate(words, 1) if COMMON_WORD.fullmatch(w) and not marked & {0, n}]


def compile_table(folder: Path) -> dict[str, object]:
    raw = read_synsets(folder)
    number = {key: index for index, key in enumerate(raw)}
    synsets = []
    antonyms: dict[str, dict[str, list[str]]] = {pos: {} for pos in FILES}
    for (pos, _), (words, pointers) in raw.items():
        kept = wanted(words, pointers)
        links = [[number[key] for symbol, key, _, _ in pointers if symbol == s] for s in ("@", "&")]
        synsets.append([kept, *links])
        for symbol, key, source, target in pointers:
            if symbol == "!" and words[source - 1] in kept:
                opposite = raw[key][0][target - 1]
                known = antonyms[pos].setdefault(words[source - 1], [])
                if COMMON_WORD.fullmatch(opposite) and opposite not in known:
                    known.append(opposite)

    uses = {}
    for sense_key, sense, count in entries(folder / "cntlist.rev"):
        lemma, rest = sense_key.split("%")
        uses[SENSE_KEY_POS[rest[0]], lemma, int(sense)] = int(count)
    senses: dict[str, dict[str, list[list[int]]]] = {pos: {} for pos in FILES}
    for pos, name in FILES.items():
        for lemma, _, count, *rest in entries(folder / f"index.{name}"):
            rows = [
                [number[pos, offset], uses.get((pos, lemma, sense), 0)]
                for sense, offset in enumerate(rest[-int(count) :], 1)
                if lemma in synsets[number[pos, offset]][0]
            ]
            if rows:
                senses[pos][lemma] = rows
    return {"synsets": synsets, "senses": senses, "antonyms": antonyms}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("wordnet", type=Path, help="the folder that holds data.noun and its siblings")
    table = compile_table(parser.parse_args().wordnet)
    TARGET.write_bytes(gzip.compress(json.dumps(table, separators=(",", ":")).encode(), mtime=0))
    print(f"wrote {TARGET}")
