import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from kinetune import UserError
from kinetune.formats.yaml_file import read_yaml
from sample_files import save

TEXT = "name: no\nrate: 1e-3\nstates: [4,8,16]\nseed: 010\nbase: &base {on: true}\nmore: {<<: *base, none: ~}\n"
VALUES = {"name": "no", "rate": 0.001, "states": [4, 8, 16], "seed": 10, "base": {"on": True}}
LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize("text", [TEXT, "\ufeff" + TEXT.replace("\n", "\r\n"), f"---\n# a comment\n{TEXT}...\n"])
def test_values_are_what_they_look_like(tmp_path, text):
    assert read_yaml(save(tmp_path / "config.yaml", text)) == VALUES | {"more": {"on": True, "none": None}}


def test_an_empty_file(tmp_path):
    assert read_yaml(save(tmp_path / "config.yaml", "")) is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n  b: 1\n  b: 2\n", "line 3: the key 'b' appears twice"),
        ("a:\n\tb: 1\n", "line 2: .*indent with spaces"),
        ("a: [0,1, 0,5]\n", "'0,1' could be one number or two"),
        ("a: 1\n---\na: 2\n", "expected a single document"),
        ("a: !!python/name:os.getcwd\n", "could not determine a constructor"),
        ("a: é".encode("latin-1"), "not UTF-8"),
        ("[" * 5000, "nested more than 32"),
        (LAUGHS, "expands to more than"),
        ("a: &a [*a]", "expands to more than"),
        ("#" * 2**21, "over the limit of 1 MB"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(UserError, match=rf"config\.yaml: .*{message}"):
        read_yaml(save(tmp_path / "config.yaml", text))


_plain = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("abc :#é")


@given(st.recursive(_plain, lambda inner: st.lists(inner) | st.dictionaries(st.text("abc"), inner), max_leaves=10))
def test_what_pyyaml_writes_reads_back(tmp_path_factory, values):
    assert read_yaml(save(tmp_path_factory.getbasetemp() / "dumped.yaml", yaml.safe_dump(values))) == values
