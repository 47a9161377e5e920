"""Edge lists in text files."""

from pathlib import Path

from comparison.jobs import OWN_PROGRAMS, Job

MASK = 2**64 - 1


def count_nodes(graph: Path) -> int:
    return len(set(map(int, graph.read_bytes().split())))


def write_chain(folder: Path, edges: int) -> Job:
    """Reachability from one end of a path, which takes a round for each edge."""
    (folder / "edge.tsv").write_text("".join(f"{node}\t{node + 1}\t1\n" for node in range(edges)))
    (folder / "start.tsv").write_text("0\n")
    checksum = str(edges * (edges + 1) // 2)
    return Job(OWN_PROGRAMS / "reachability.logic", folder, {"reached": edges + 1}, {"checksum": checksum})


def write_scattered(graph: Path, copy: Path, seed: int) -> None:
    """Copies a graph with its ids spread over all 64 bits, which keeps the size of every answer."""
    ids = [scatter(int(word), seed) for word in graph.read_bytes().split()]
    copy.write_text("".join(f"{x}\t{y}\n" for x, y in zip(ids[::2], ids[1::2], strict=True)))


def scatter(node: int, seed: int) -> int:
    """SplitMix64's output function, as a signed integer. Each of its steps is a bijection on 64 bits."""
    bits = (node + seed * 0x9E3779B97F4A7C15) & MASK
    bits = ((bits ^ bits >> 30) * 0xBF58476D1CE4E5B9) & MASK
    bits = ((bits ^ bits >> 27) * 0x94D049BB133111EB) & MASK
    return (bits ^ bits >> 31) - 2**63
