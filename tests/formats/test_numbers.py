"""The quick readers of numbers, against Python's and NumPy's own."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal

from kinetune.formats import npy
from kinetune.formats.decimals import unsigned
from kinetune.formats.text import to_floats

SPELT = st.from_regex(r"([0-9]{1,12}\.?|\.[0-9])[0-9]{0,5}([eE][-+]?[0-9]{1,2})?", fullmatch=True)


@given(st.lists(st.just("") | st.floats().map(repr) | st.integers().map(str) | SPELT))
def test_words_are_the_floats_that_python_takes_them_for(words):
    assert_array_equal(to_floats(words), [float(word or "nan") for word in words])


@pytest.mark.parametrize("word", ["true", '"1"', "[1]", "1,5", "1 2", "-", "1e"])
def test_what_only_json_would_take_is_no_number(word):
    with pytest.raises(ValueError, match="could not convert"):
        to_floats(["1", word])


@given(SPELT)
def test_the_compiled_scanner_agrees_with_python(word):
    value, end = unsigned(np.frombuffer(f"{word} ".encode(), np.uint8), 0, False)
    assert end == len(word)
    assert_allclose(value, float(word), rtol=1e-14)


@given(
    arrays.arrays(arrays.floating_dtypes() | arrays.unicode_string_dtypes(), arrays.array_shapes(min_dims=0)), st.data()
)
def test_arrays_are_read_as_numpy_reads_them(array, data):
    stored = array.T if data.draw(st.booleans()) else array
    np.lib.format.write_array(stream := io.BytesIO(), stored, data.draw(st.sampled_from([(1, 0), (2, 0), (3, 0)])))
    assert_array_equal(loaded := npy.load(stream.getvalue()), stored, strict=True)
    assert loaded.flags.writeable
