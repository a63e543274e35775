from pathlib import Path

import pytest

from kinetune import UserError
from kinetune.sweep.config import SweepConfig, read_config
from kinetune.transfer.learned import NETWORKS


def config(tmp_path, text):
    (tmp_path / "sweep.yaml").write_text(text)
    return read_config(tmp_path / "sweep.yaml")


def transfer_space(settings):
    return settings.transfer.space()


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[2].glob("tune_configs/*.yaml")), ids=lambda path: path.name
)
def test_the_shipped_configs_are_valid_and_change_something(path):
    assert read_config(path) != SweepConfig()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("recognitoin: {}", "unknown key 'recognitoin'"),
        ("transfer: {model: {widht: 8}}", "unknown key 'transfer.model.idpres.widht'"),
        ("transfer: {search: {space: {widht: {choices: [8]}}}}", "unknown key 'widht'"),
        ("transfer: {search: {space: {length_weight: {low: -1, high: 2}}}}", "length_weight: .* greater than"),
        ("transfer: {search: {space: {length_weight: {low: 3, high: 2}}}}", "no larger than high"),
        ("transfer: {search: {space: {align_pairs: {low: 0, high: 1}}}}", "align_pairs.* choices"),
        ("recognition: {size: {space: {components: {choices: [5]}}}}", "ELBO cannot choose components"),
        ("recognition: {features: {trials: 0}}", "trials"),
        ("transfer: {model: {kind: lcm, tpp_scales: [1]}}", "unknown key 'transfer.model.lcm.tpp_scales'"),
        ("transfer: {model: {kind: lmc}}", "'lcm', 'transmomo'"),
        ("transfer: {rivals: [{model: {kind: idpres}}]}", "another kind"),
        ("{reproducible: true, minutes: 5}", "cannot be reproducible"),
        ("{reproducible: true, transfer: {model: {seconds: 5}}}", "cannot be reproducible"),
        ("[1, 2]", "dictionary"),
    ],
)
def test_mistakes_are_named_with_their_file(tmp_path, text, cause):
    with pytest.raises(UserError, match=f"sweep.yaml.*{cause}"):
        config(tmp_path, text)


def test_a_fixed_field_leaves_the_default_space(tmp_path):
    space = transfer_space(config(tmp_path, "transfer: {model: {length_weight: 77}}"))
    assert "length_weight" not in space.distributions()
    assert space.config(space.start()).length_weight == 77


@pytest.mark.parametrize("kind", NETWORKS)
def test_every_kind_has_its_own_space(tmp_path, kind):
    space = transfer_space(config(tmp_path, f"transfer: {{model: {{kind: {kind}}}}}"))
    assert space.config(space.start()).kind == kind
    assert len(space.distributions()) >= 4


def test_the_first_trial_is_the_default_config():
    space = transfer_space(SweepConfig())
    assert space.config(space.start()).model_dump() == SweepConfig().transfer.model.model_dump()


def test_a_time_limit_lifts_only_the_trial_budgets_that_were_not_given(tmp_path):
    config(tmp_path, "transfer: {search: {trials: 7}}")
    timed = read_config(tmp_path / "sweep.yaml", minutes=3)
    assert (timed.recognition.features.budget(timed), timed.transfer.search.budget(timed)) == (None, 7)
    assert timed.essence() == read_config(tmp_path / "sweep.yaml").essence()


def test_a_small_space_is_enumerated(tmp_path):
    text = "transfer: {search: {space: {seed: {low: 1, high: 2}, tpp_scales: {choices: [[1], [1, 2]]}}}}"
    space = transfer_space(config(tmp_path, text))
    found = {(trial.seed, trial.tpp_scales) for trial in map(space.config, space.grid(4))}
    assert found == {(1, (1,)), (1, (1, 2)), (2, (1,)), (2, (1, 2))}
    assert space.grid(3) is None
