import numpy as np
from numpy.testing import assert_allclose

from kinetune.skeleton.alignment import align
from kinetune.skeleton.geometry import mirror, sample_at
from kinetune.skeleton.layouts import BODY15


def test_a_known_time_warp_is_undone_whatever_the_size(demo_takes):
    reference = demo_takes.joints[0]
    late = 1.3 * sample_at(reference, 63 * np.linspace(0, 1, 90) ** 1.6)
    assert np.abs(align(late, reference, BODY15) - 1.3 * reference).mean() < 0.003
    assert np.abs(late[:64] - 1.3 * reference).mean() > 0.03


def test_the_other_side_of_the_body_is_mirrored_back(demo_takes):
    reference = demo_takes.joints[0]
    assert_allclose(align(mirror(reference, BODY15), reference, BODY15), reference, atol=1e-6)
