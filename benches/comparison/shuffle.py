"""Puts the atoms of every rule's body in a random order, which keeps a program's meaning.

    p(x) <- a(x), (b(x), c(x) ; d(x)), x > 1.   =>   p(x) <- x > 1, a(x), (b(x), c(x) ; d(x)).

What stands in brackets moves as one, each branch of a `;` keeps its own atoms, and a prefix such as
`agg<<...>>` stays in front. Comments are dropped.
"""

import itertools
import re
from collections.abc import Iterator
from random import Random

TOKEN = re.compile(
    r"""
      (?P<comment> //[^\n]* | /\*.*?\*/ )
    | "{3} .*? "{3} | " (?: \\. | [^"\\] )* " | \# [^#\n]* \#
    | \d+ \. \d+ | \w+ \s* << | >> | <-- | <- | :- | `\{ | \w+ | .
    """,
    re.VERBOSE | re.DOTALL,
)
ARROWS = ("<-", ":-")
CLOSERS = {"(": ")", "[": "]", "{": "}", "`{": "}", "<<": ">>"}
PREFIX = re.compile(r"\w+\s*<<")

DRAWS_FOR_EACH = 20
"""Bounds the search for new orders, of which a small program has few."""


def variants(text: str, count: int, seed: int) -> list[str]:
    """Up to `count` orders of a program, which differ from each other and from the one written."""
    random = Random(seed)
    tokens = [" " if token["comment"] else token[0] for token in TOKEN.finditer(text)]
    drawn = [clauses(iter(tokens), random) for _ in range(count * DRAWS_FOR_EACH)]
    return list(dict.fromkeys([clauses(iter(tokens), None), *drawn]))[1 : count + 1]


def clauses(tokens: Iterator[str], random: Random | None, closer: str | None = None) -> str:
    """The text of a file or a block, with its bodies shuffled unless `random` is missing."""
    parts, text = pieces(tokens, random, closer), ""
    for part in parts:
        text += part
        if part in ARROWS:
            text += f" {body(list(itertools.takewhile(lambda piece: piece != '.', parts)), random)}."
    return text


def pieces(tokens: Iterator[str], random: Random | None, closer: str | None) -> Iterator[str]:
    """The tokens up to `closer`, with each pair of brackets and its contents as one."""
    for token in tokens:
        if token == closer:
            return
        end = CLOSERS.get("<<" if PREFIX.fullmatch(token) else token)
        if token == "`{":
            yield f"{token}{clauses(tokens, random, end)}{end}"
        else:
            yield f"{token}{''.join(pieces(tokens, random, end))}{end}" if end else token


def body(parts: list[str], random: Random | None) -> str:
    prefix = "".join(f"{part} " for part in parts if PREFIX.match(part))
    branches = []
    for branch in split([part for part in parts if not PREFIX.match(part)], ";"):
        atoms = ["".join(atom).strip() for atom in split(branch, ",")]
        if random:
            random.shuffle(atoms)
        branches.append(", ".join(atoms))
    return prefix + " ; ".join(branches)


def split(parts: list[str], separator: str) -> list[list[str]]:
    return [list(run) for between, run in itertools.groupby(parts, separator.__eq__) if not between]
