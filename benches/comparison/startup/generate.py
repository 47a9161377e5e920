"""Draws a program of 1,000 rules in 100 strata, and a few hundred facts for it.

A stratum is one predicate of ten rules, which relates nodes to nodes and reads the facts and the last few
strata. Every tenth one adds up the nine before it and the previous sum. So the last depends on the rows of
all the others, and no stratum can be dropped.

Each rule selects about an eighth of the nodes. Ten of them then derive somewhat fewer rows than they read
from earlier strata, and the facts make up the rest, so that the sizes neither grow nor dwindle.
"""

from pathlib import Path
from random import Random

STRATA = 100
RULES = 10
"""In each stratum."""

NODES = 120
SELECTED = NODES // 8
LINKS = ["road", "rail", "ferry"]
SETS = ["open", "busy"]

KINDS = ["plain"] * 5 + ["recursive"] * 2 + ["min", "max"]
"""The strata between two sums, which come in a random order."""

JOINS = [
    "{p}(x, y)",
    "{p}(y, x)",
    "{p}(x, z), {link}(z, y)",
    "{link}(x, z), {p}(z, y)",
    "{p}(z, x), {other}(z, y)",
    "{link}(x, z), {p}(z, w), {other}(w, y)",
    "{link}(x, y), {p}(y, _)",
    "{p}(x, z), {q}(z, y), {set}(z)",
    "{link}(x, y), !{p}(x, y)",
    "{p}(x, z), y = (z + {node}) % {nodes}",
]
STEPS = [
    "{own}(x, z), {link}(z, y)",
    "{link}(x, z), {own}(z, y)",
    "{own}(x, z), {p}(z, y), {set}(z)",
    "{own}(x, z), {own}(z, y), {set}(z)",
]
STEPS_IN_A_RECURSION = 3
SELECTIONS = ["{node} <= x < {end}", "{node} <= y < {end}", "(x + y) % {parts} = {part}"]
TESTS = ["x != y", "!{q}(y, x)", "!{q}(x, y)", "!{set}(y)", "({set}(x) ; x < y)"]


def write(folder: Path, seed: int) -> Path:
    """Fills a folder for -F, and returns the program's file in it."""
    random = Random(seed)
    for link in LINKS:
        pairs = (divmod(pair, NODES) for pair in sorted(random.sample(range(NODES**2), NODES)))
        (folder / f"{link}.tsv").write_text("".join(f"{x}\t{y}\n" for x, y in pairs))
    for name in SETS:
        nodes = sorted(random.sample(range(NODES), NODES // 3))
        (folder / f"{name}.tsv").write_text("".join(f"{node}\n" for node in nodes))
    file = folder / "thousand_rules.logic"
    file.write_text("\n\n".join("\n".join(clauses) for clauses in program(random)) + "\n")
    return file


def program(random: Random) -> list[list[str]]:
    """The declarations, and then the rules of each stratum."""
    parts = [[f"{link}(x, y) -> int(x), int(y)." for link in LINKS]]
    parts[0] += [f"{name}(x) -> int(x)." for name in SETS]
    relations = list(LINKS)
    previous_sum = LINKS[0]
    while len(parts) <= STRATA:
        for kind in random.sample(KINDS, len(KINDS)):
            name = f"{kind}{len(parts)}"
            parts.append(stratum(random, kind, name, relations[-len(KINDS) :]))
            relations.append(name)
        name = f"sum{len(parts)}"
        terms = [f"{name}[x] += y + 1 <- {relation}(x, y)." for relation in relations[-len(KINDS) :]]
        parts.append([*terms, f"{name}[x] += n <- {previous_sum}(x, n)."])
        previous_sum = name
    return parts


def stratum(random: Random, kind: str, name: str, earlier: list[str]) -> list[str]:
    head = f"{name}[x] {kind}= y" if kind in ("min", "max") else f"{name}(x, y)"
    steps = STEPS_IN_A_RECURSION if kind == "recursive" else 0
    joins = random.choices(JOINS, k=RULES - steps) + random.choices(STEPS, k=steps)
    # The first rule reads the stratum just before, so that the strata form one chain.
    sources = [earlier[-1], *random.choices(earlier, k=RULES - 1)]
    rules = []
    for join, source in zip(joins, sources, strict=True):
        body = [join, random.choice(SELECTIONS), *random.sample(TESTS, random.randint(0, 1))]
        link, other = random.sample(LINKS, 2)
        node, parts = random.randrange(NODES - SELECTED), NODES // SELECTED
        names = {"own": name, "p": source, "q": random.choice(earlier), "set": random.choice(SETS)}
        numbers = {"node": node, "end": node + SELECTED, "nodes": NODES, "parts": parts, "part": node % parts}
        rules.append(f"{head} <- {', '.join(body)}.".format(link=link, other=other, **names, **numbers))
    return rules
