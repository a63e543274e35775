"""The scanner against orjson and Python's own parser."""

import json

import numpy as np
import orjson
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

from kinetune.serving.fast_json import loads

NUMBER = st.from_regex(r"-?(0|[1-9][0-9]{0,16})(\.[0-9]{1,30})?([eE][+-]?[0-9]{1,2})?", fullmatch=True)


def plain(node):
    if isinstance(node, np.ndarray):
        return np.where(np.isnan(node), None, node).tolist()
    if isinstance(node, dict):
        return {key: plain(value) for key, value in node.items()}
    return [plain(value) for value in node] if isinstance(node, list) else node


@given(
    arrays(np.float32, array_shapes(min_dims=3, max_dims=3), elements=st.floats(-1e9, 1e9, width=32) | st.just(np.nan)),
    st.sampled_from([None, 0, "\t"]),
)
def test_joints_anywhere_in_a_request_come_back_to_the_last_bit(joints, indent):
    clip = {"joints": plain(joints), "person": 'a "joints": [[[1]]]', "partner": plain(-joints)}
    document = loads(json.dumps({"source": clip, "target": [clip, clip]}, indent=indent).encode())
    for found in document["source"], *document["target"]:
        assert_array_equal(found["joints"].astype(np.float32), joints)
        assert_array_equal(found["partner"].astype(np.float32), -joints)
        assert found["person"] == clip["person"]


@settings(max_examples=300)
@given(NUMBER)
def test_numbers_in_any_spelling(number):
    assert_allclose(loads(b'{"joints": [[[%s]]]}' % number.encode())["joints"].item(), float(number), rtol=1e-14)


@settings(max_examples=1500)
@given(st.integers(0, 60), st.integers(0, 3), st.text('[]{},:" \n\0-+.012enul', max_size=3))
@example(10, 99, "[[[1")
@example(10, 99, "[[[n}")
def test_a_damaged_request_fares_as_with_orjson(at, length, insert):
    sound = '{"joints":[[[1,2.5],[0,null]],[[-5,6e1],[7,8]]],"partner":[[[1]]]}'
    data = (sound[:at] + insert + sound[at + length :]).encode()
    try:
        expected = orjson.loads(data)
    except orjson.JSONDecodeError as error:
        with pytest.raises(orjson.JSONDecodeError) as raised:
            loads(data)
        assert str(raised.value) == str(error)  # noqa: PT017
    else:
        assert plain(loads(data)) == expected


@pytest.mark.parametrize(
    "data", [b'{"my joints": [[[1]]]}', b'{"joints": [[[1]]], "joints": 2}', b'[[[[{"joints": [[[1]]]}]]]]']
)
def test_joints_in_odd_places_are_left_as_they_are(data):
    assert plain(loads(data)) == json.loads(data)
