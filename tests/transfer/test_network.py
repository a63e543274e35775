import pytest
import torch
from torch.nn import functional
from torch.testing import assert_close

from kinetune.transfer.config import LCMConfig, MoCaNetConfig, PaperConfig, TransMoMoConfig
from kinetune.transfer.learned import NETWORKS
from kinetune.transfer.networks.convolution import convolve
from kinetune.transfer.networks.idpres_paper import PaperIDPres
from kinetune.transfer.networks.idpres_parts import IBup, TemporalPyramid
from kinetune.transfer.networks.mocanet import rotate


@pytest.mark.parametrize(("batch", "channels"), [(1, 8), (5, 8), (5, 48)], ids=["few", "narrow", "wide"])
@pytest.mark.parametrize(("taps", "stride", "margin"), [(7, 1, 3), (8, 2, 3), (4, 1, 2)])
@pytest.mark.parametrize("frames", [8, 64])
def test_each_means_of_convolving_equals_the_textbooks(batch, channels, taps, stride, margin, frames):
    torch.manual_seed(0)
    features, weight, bias = torch.randn(batch, frames, channels), torch.randn(50, channels, taps) / 10, torch.randn(50)
    expected = functional.conv1d(functional.pad(features.mT, (margin, margin), "reflect"), weight, bias, stride).mT
    assert_close(convolve(features, weight, bias, stride, margin), expected, atol=1e-4, rtol=0)


def test_the_papers_code_sizes():
    network, joints = PaperIDPres(PaperConfig()), torch.randn(2, 64, 15, 2)
    codes = network.identify(joints, None)
    assert (network.content(joints, None).shape, codes["im"].shape, codes["hs"].shape) == (
        (2, 8, 128),
        (2, 128),
        (2, 8),
    )
    assert network.im_encoder[-1].identity_weights.shape == (31, 128, 128)


@pytest.mark.parametrize(
    ("config", "published"), [(LCMConfig(), 0.44e6), (TransMoMoConfig(), 1.5e6), (MoCaNetConfig(), 1.5e6)]
)
def test_baselines_have_their_published_sizes(config, published):
    assert sum(each.numel() for each in NETWORKS[config.kind](config).parameters()) == pytest.approx(
        published, rel=0.04
    )


def test_tpp_is_mean_plus_max_per_bin_through_that_bins_matrix():
    pyramid, features = TemporalPyramid((1, 2, 4), 6), torch.randn(3, 16, 6)
    bins = [part for scale in (1, 2, 4) for part in features.chunk(scale, dim=1)]
    terms = [(part.mean(1) + part.amax(1)) @ w for part, w in zip(bins, pyramid.identity_weights, strict=True)]
    assert_close(pyramid(features), torch.stack(terms).mean(0))


def test_adain_discards_the_contents_own_mean_and_deviation():
    torch.manual_seed(0)
    block = IBup(6, 4, PaperConfig(width=8), 2).eval()
    content, im, hs = torch.randn(1, 8, 6), torch.randn(1, 8), torch.randn(1, 2)
    result = block(content, im, hs)
    assert_close(block(3 * content + torch.randn(1, 1, 6), im, hs), result, atol=1e-4, rtol=0)
    assert not torch.allclose(block(content, -im, hs), result)
    assert not torch.allclose(block(content, im, -hs), result)


def test_mocanets_view_is_a_rotation():
    axes = rotate(torch.eye(3).expand(4, 5, 3, 3), torch.randn(4, 5, 6, generator=torch.Generator().manual_seed(0)))
    assert_close(axes @ axes.mT, torch.eye(3).expand_as(axes), atol=1e-5, rtol=0)
    assert_close(axes.det(), torch.ones(4, 5))
