"""The evaluate command."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Table

from kinetune.cli.options import reads_recordings
from kinetune.cli.output import AsJson, DataOrDemo, Name, out, print_json, print_remarks, printable
from kinetune.errors import UserError
from kinetune.progress import note
from kinetune.settings import DEFAULT_NAME

if TYPE_CHECKING:
    from kinetune.evaluation.evaluate import Evaluation, Request
    from kinetune.evaluation.report import Report
    from kinetune.formats.options import ReadOptions


class Judge(StrEnum):
    gaitgraph = "gaitgraph"
    gaitgraph2 = "gaitgraph2"
    gait_tr = "gait_tr"


@reads_recordings
def evaluate(
    options: "ReadOptions",
    data: DataOrDemo = None,
    model: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FOLDER",
            help="A saved model's folder; repeat it to compare.",
            show_default="the champions, unless there are --outputs",
        ),
    ] = None,
    judge: Annotated[
        list[Judge] | None,
        typer.Option(metavar="NAME", help=f"One of {', '.join(Judge)}; repeat it for several.", show_default="all"),
    ] = None,
    ablations: Annotated[bool, typer.Option("--ablations", help="Train IDPres again without each part.")] = False,
    write_jobs: Annotated[Path | None, typer.Option(help="Only write the transfers for another tool to do.")] = None,
    outputs: Annotated[
        list[Path] | None, typer.Option(metavar="FOLDER", help="Another tool's results, to score.")
    ] = None,
    config: Annotated[Path | None, typer.Option(help="A sweep's YAML, for its judge and test cameras.")] = None,
    result: Annotated[
        Path | None, typer.Option("--out", help="A new folder for the report.", show_default="only in MLflow")
    ] = None,
    name: Name = DEFAULT_NAME,
    as_json: AsJson = False,
) -> None:
    """Score models on a data set's test people, and write a report."""
    from kinetune.tracking.embedded import require_store

    if not (model or outputs or write_jobs):
        require_store(name)
    from kinetune.datasets.demo import demo_folder
    from kinetune.datasets.sources import discover
    from kinetune.evaluation.evaluate import Evaluation, Request
    from kinetune.sweep.config import read_config
    from kinetune.transfer.config import TITLES

    settings, source = read_config(config), discover(demo_folder() if data is None else data, options)
    found = {} if write_jobs else _load(model or [], None if outputs else name)
    recognizer, models = _by_task(found.values())
    if ablations and not any(each.kind in ("idpres", "idpres_paper") for each in models.values()):
        raise UserError("--ablations needs an IDPres among the models; pass one as --model, or sweep one")
    evaluation = Evaluation(source)
    print_remarks(evaluation.reading.describe_notes(), evaluation.reading.skipped)
    if write_jobs:
        _write_jobs(evaluation, write_jobs, as_json)
        return
    judges = [settings.transfer.judge.model_copy(update={"architecture": each.value}) for each in judge or Judge]
    others = _titled(
        ((folder.resolve().name, folder) for folder in outputs or ()), taken=[*models, TITLES["limb_scaling"]]
    )
    request = Request(recognizer, models, others, judges, ablations, settings.recognition.test_cameras)
    report, run_id = _report(evaluation, request, result, name, list(found))
    if as_json:
        print_json(report.numbers | {"run_id": run_id})
    else:
        _print(report)
        where = f"{result / 'report.html'}, and in " if result else ""
        out.print(f"\nAll tables, and the pictures, are in {where}the MLflow run {run_id}, which `kinetune ui` shows")


def _load(folders: list[Path], project: str | None) -> dict[str, Any]:
    """Models by where they come from: the folders, or failing those the project's registry."""
    from kinetune.models import build_model, load_model
    from kinetune.tracking.names import model_name, no_champion
    from kinetune.tracking.registry import Registry
    from kinetune.transfer.config import TITLES

    found = {str(folder): load_model(folder) for folder in folders}
    if not folders and project:
        registry = Registry()
        holders = [registry.holder(model_name(project, task)) for task in ("recognition", "transfer")]
        holders += [registry.holder(model_name(project, "transfer"), kind) for kind in TITLES]
        # The champion comes first and, being also the best of its kind as a rule, only once.
        distinct = {f"{holder.model} version {holder.number}": holder for holder in holders if holder}
        if not (found := {where: build_model(registry.read(holder)) for where, holder in distinct.items()}):
            raise no_champion(project, None, registry.crowned())
    return found


def _by_task(found: Collection[Any]) -> tuple[Any, dict[str, Any]]:
    """The recogniser, and the transfer models by title."""
    from kinetune.transfer.config import TITLES

    recognizers = [each for each in found if each.kind == "recognizer"]
    if len(recognizers) > 1 or any(each.kind == "judge" for each in found):
        raise UserError("--model takes transfer models, and one recogniser at most")
    return next(iter(recognizers), None), _titled((TITLES[each.kind], each) for each in found if each.kind in TITLES)


def _titled(items: Iterable[tuple[str, Any]], taken: Iterable[str] = ()) -> dict[str, Any]:
    """Numbers any title that is in use."""
    titled: dict[str, Any] = {}
    for number, (title, item) in enumerate(items, 1):
        titled[f"{title} ({number})" if title in (*titled, *taken) else title] = item
    return titled


def _write_jobs(evaluation: "Evaluation", folder: Path, as_json: bool) -> None:
    from kinetune.evaluation.jobs import write_jobs
    from kinetune.formats.staging import new_folder

    with new_folder(folder) as staging:
        jobs = write_jobs(evaluation.protocol, staging)
    if as_json:
        print_json({"jobs": jobs, "table": str(folder / "jobs.csv")})
    else:
        out.print(f"{folder / 'jobs.csv'} lists {jobs} transfers. Save them in one folder, and pass it as --outputs")


def _report(
    evaluation: "Evaluation", request: "Request", result: Path | None, project: str, origins: list[str]
) -> tuple["Report", str]:
    from kinetune.formats.staging import new_folder
    from kinetune.tracking.runs import tracked_run

    with (
        new_folder(result) if result else TemporaryDirectory() as folder,
        tracked_run(project, f"evaluation on {evaluation.title}", "evaluation", evaluation.origin) as run,
    ):
        if models := ", ".join(origins):
            note(f"Evaluating {models}")
        report = evaluation.report(request, Path(folder))
        run.log(report.metrics, tags={"models": models})
        for file in Path(folder).iterdir():
            run.attach(file)
    return report, run.id


def _print(report: "Report") -> None:
    for section in report.sections:
        if section.is_detail or (section.pictures and not section.rows):
            continue
        out.print(f"\n{printable(section.title)}", style="bold")
        out.print(printable(section.text), soft_wrap=False)
        if section.rows:
            table = Table(*section.rows[0], box=box.SIMPLE_HEAD, show_edge=False)
            # An interval then goes under its figure, or it would break anywhere.
            narrow = max(sum(len(cell) + 3 for cell in row.values()) for row in section.rows) > out.width
            for row in section.rows:
                title, *figures = map(printable, row.values())
                table.add_row(title, *(figure.replace(" (", "\n(") if narrow else figure for figure in figures))
            out.print(table)
