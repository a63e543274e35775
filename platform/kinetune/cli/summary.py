"""A sweep's result, for people."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table

from kinetune.cli.output import out, print_remarks, printable
from kinetune.datasets.sources import Source
from kinetune.settings import DEFAULT_NAME
from kinetune.transfer.config import TITLES

SKIPPED_SHOWN = PEOPLE_SHOWN = 10


def print_summary(summary: dict[str, Any], project: str, source: Source, path: str | None) -> None:
    data = summary["data"]
    out.print(f"\nResults on the test split of {data['name']}{' (generated data)' * data['generated']}", style="bold")
    skipped, more = data["skipped"][:SKIPPED_SHOWN], len(data["skipped"]) - SKIPPED_SHOWN
    print_remarks(
        data["notes"] if path else [],
        [*skipped, f"{more} more, listed in the run's data.json"] if more > 0 else skipped,
    )
    for task, title in (("recognition", "Recognition skipped"), ("transfer", "Transfer skipped")):
        if reason := summary.get(task, {}).get("skipped"):
            out.print(f"\n{title}: {printable(reason)}")
    if "test_accuracy" in (recognition := summary.get("recognition", {})):
        size = "states: {n_states}, mixtures: {n_mixtures}".format(**recognition["settings"])
        out.print(f"\nRecognition: {recognition['test_accuracy']:.1%} of {recognition['test_clips']} clips ({size})")
        if people := recognition["test_people"]:
            out.print(
                printable(f"Tested on: {', '.join(people[:PEOPLE_SHOWN])}{', ...' * (len(people) > PEOPLE_SHOWN)}")
            )
        out.print(f"Validation: {recognition['validation_accuracy']:.1%} on {recognition['validation']}")
        print_remarks(recognition["notes"], [])
    if "winner" in (transfer := summary.get("transfer", {})):
        _print_transfer(transfer)
    out.print()
    for claim in summary["models"]:
        verb = "is now" if claim["promoted"] else "is not"
        out.print(f"{claim['model']} version {claim['version']} {verb} @{claim['alias']}: {claim['reason']}")
    _print_next_steps(summary, project, source, path)


def _print_transfer(transfer: dict[str, Any]) -> None:
    winner, kinds = transfer["winner"], [kind for kind in TITLES if kind in transfer]
    out.print(f"\nTransfer: {TITLES[winner] + ' won on the validation people' if winner else transfer['reason']}")
    table = Table(
        "", "ID-Score", "Ceiling", "Target Rank-1", "Content", "Paired error", box=box.SIMPLE_HEAD, show_edge=False
    )
    table.columns[0].no_wrap = True
    for kind in kinds:
        scores = transfer[kind]
        table.add_row(
            TITLES[kind],
            *(f"{scores[name]:.1%}" for name in ("id_score", "id_score_ceiling", "target_rank1")),
            f"{scores['content_retention']:.2f}",
            f"{100 * scores['paired_error']:.2f} cm",
            style="bold" if kind == winner else None,
        )
    out.print(table)
    print_remarks(transfer["notes"], [])
    if any(transfer[kind]["id_score"] > transfer[kind]["id_score_ceiling"] for kind in kinds):
        out.print(
            f"The ceiling is real clips' Rank-1 less chance; on {transfer['test_probes']} probes, noise can pass it."
        )


def _print_next_steps(summary: dict[str, Any], project: str, source: Source, data: str | None) -> None:
    option = "" if project == DEFAULT_NAME else f" --name {project}"
    skipped = {reason.partition(": ")[0] for reason in summary["data"]["skipped"]}
    read = [entry for entry in source.entries if not entry.stray and entry.name not in skipped]
    whole_files = [entry.files[0].path for entry in (*read[:1], *read[-1:]) if len(entry.files) == 1]
    first, last = [*(path for path in whole_files if Path(path).is_file()), "FILE", "OTHER_FILE"][:2]
    out.print("\nNext", style="bold")
    out.print(f"  {_program()} ui       # compare the runs")
    where = "" if data is None else f" --data {shlex.quote(data)}"
    out.print(f"  {_program()} evaluate{option}{where} --out report    # tables and animations")
    out.print(f"  {_program()} serve{option}    # then, from another terminal:")
    if "test_accuracy" in summary.get("recognition", {}):
        out.print(f"  curl -F {shlex.quote(f'file=@{first}')} http://127.0.0.1:8000/v1/recognize")
    if summary.get("transfer", {}).get("winner"):
        pair = shlex.join(["-F", f"source=@{first}", "-F", f"target=@{last}"])
        out.print(f"  curl {pair} http://127.0.0.1:8000/v1/transfer")


def _program() -> str:
    """How to call kinetune again: `make run` uses an environment that is not on the user's PATH."""
    script = Path(sys.executable).with_name("kinetune")
    return "kinetune" if shutil.which("kinetune") or not script.exists() else shlex.quote(str(script))
