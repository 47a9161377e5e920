import doctest
import re
from pathlib import Path

import pytest

import corsac


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_each_example_prints_what_follows_it(capsys, page):
    manual = (Path(__file__).parents[2] / page).read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```\s*```text\n(.*?)```", manual, re.DOTALL)
    assert len(examples) == manual.count("```python") > 0
    names = {}
    for code, printed in examples:
        exec(code, names)
        assert capsys.readouterr().out == printed


def test_the_docstring_example():
    results = doctest.testmod(corsac)
    assert results.attempted and not results.failed
