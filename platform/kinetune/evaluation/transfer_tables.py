"""Transfer's numbers as the sections of a report."""

from collections.abc import Iterator, Mapping
from typing import Any

from kinetune.evaluation.report import Section
from kinetune.identity.config import JUDGE_TITLES

Measures = Mapping[str, Any]

# A column's title, what its measure is multiplied by, and the decimals shown.
_COLUMNS = {
    "rank1_rec": ("Rank-1 rec, %", 100, 1),
    "rank1_cross": ("Rank-1 cross, %", 100, 1),
    "id_score": ("ID-Score", 100, 1),
    "target_rank1": ("Target Rank-1, %", 100, 1),
    "content_retention": ("Content retention", 1, 2),
    "paired_error": ("Paired error, cm", 100, 2),
    "angle_error": ("Bone angle, degrees", 1, 1),
    "mse": ("MSE, cm²", 1e4, 2),
    "mae": ("MAE, cm", 100, 2),
    "fmd": ("FMD", 1, 3),
    "transfer_fmd": ("FMD of transfers", 1, 3),
    "named_A": ("Named as A, %", 100, 1),
    "named_B": ("Named as B, %", 100, 1),
}
_IDENTITY = ("rank1_rec", "rank1_cross", "id_score", "target_rank1")
_MOTION = ("content_retention", "paired_error", "angle_error")


def comparisons(models: Mapping[str, Measures]) -> Iterator[Section]:
    some = next(iter(models.values()))
    for group, suffix in ("judges", ""), ("unseen_motions", ", on motions that no model trained on"):
        is_detail = group != "judges"
        for number, (judge, real) in enumerate(some.get(group, {}).items()):
            rows = {title: measures[group][judge] for title, measures in models.items()}
            if number == 0:
                text = (
                    f"{real['probes']} probes. Paired error is the distance from the target's own take of the motion, "
                    "and bone angle the departure from the source."
                )
                yield Section(f"Motion{suffix}", text, _rows(rows, _MOTION), is_detail=is_detail)
            text = (
                f"Real clips: Rank-1 {real['rank1_raw']:.1%}, so ID-Score's ceiling is "
                f"{100 * real['id_score_ceiling']:.1f}; on {real['probes']} probes, noise can pass it."
            )
            yield Section(
                f"Identity by {JUDGE_TITLES[judge]}{suffix}", text, _rows(rows, _IDENTITY), is_detail=is_detail
            )
    text = (
        "Each probe as its own target, except in the last column, which compares transfers with their targets' real "
        "takes. A model that passes the source through has no error here. FMD is rough with fewer probes than 128."
    )
    yield Section("Reconstruction", text, _rows(models, ("mse", "mae", "fmd", "transfer_fmd")), is_detail=True)


def swap_table(title: str, swaps: Mapping[str, Measures]) -> Section:
    text = "Each of the three codes comes from person A or person B. Paired error is the distance from B's own take."
    rows = _rows(swaps, ("named_A", "named_B", "paired_error"), "MC, IM, HS")
    return Section(f"Attribute swaps: {title}", text, rows, is_detail=True)


def ablation_table(title: str, variants: Mapping[str, Measures]) -> Section:
    text = "Each row is trained afresh on this data's training people, with one seed."
    return Section(f"Ablations: {title}", text, _rows(variants, ("id_score", "target_rank1", *_MOTION[:2])))


def _rows(by_name: Mapping[str, Measures], names: tuple[str, ...], heading: str = "Model") -> list[dict[str, str]]:
    return [{heading: row} | {_COLUMNS[n][0]: _cell(each, n) for n in names} for row, each in by_name.items()]


def _cell(measures: Measures, name: str) -> str:
    if name not in measures:
        return ""
    _, factor, decimals = _COLUMNS[name]
    interval = () if name.startswith("rank1") else measures.get("intervals", {}).get(name, ())
    value, *bounds = (f"{factor * number:.{decimals}f}" for number in (measures[name], *interval))
    return f"{value} ({' to '.join(bounds)})" if bounds else value
