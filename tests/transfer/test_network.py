import torch
from torch.testing import assert_close

from kinetune.transfer.config import IDPresConfig
from kinetune.transfer.network import IBup, IDPresNetwork, TemporalPyramid


def test_the_papers_code_sizes():
    network = IDPresNetwork(IDPresConfig(width=128))
    codes = network.encode(torch.randn(2, 30, 64))
    assert [tuple(code.shape) for code in codes] == [(2, 128, 8), (2, 128), (2, 8)]
    assert network.im_encoder[1].identity_weights.shape == (31, 128, 128)
    assert network.generate(codes).shape == (2, 30, 64)


def test_tpp_is_mean_plus_max_per_bin_through_that_bins_matrix():
    pyramid, features = TemporalPyramid((1, 2, 4), 6), torch.randn(3, 6, 16)
    bins = [part for scale in (1, 2, 4) for part in features.chunk(scale, dim=2)]
    terms = [(part.mean(2) + part.amax(2)) @ w for part, w in zip(bins, pyramid.identity_weights, strict=True)]
    assert_close(pyramid(features), torch.stack(terms).mean(0))


def test_adain_discards_the_contents_own_mean_and_deviation():
    torch.manual_seed(0)
    block, content, im, hs = IBup(6, 4, 5, 2).eval(), torch.randn(1, 6, 8), torch.randn(1, 5), torch.randn(1, 2)
    result = block(content, im, hs)
    assert_close(block(3 * content + torch.randn(1, 6, 1), im, hs), result, atol=1e-4, rtol=0)
    assert not torch.allclose(block(content, -im, hs), result)
    assert not torch.allclose(block(content, im, -hs), result)


def test_structure_ignores_the_order_of_frames():
    network, motion = IDPresNetwork(IDPresConfig(width=16)), torch.randn(1, 30, 64)
    assert_close(network.encode(motion[..., torch.randperm(64)]).hs, network.encode(motion).hs)
