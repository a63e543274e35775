"""Finding the recordings under a path, and what a manifest, a benchmark's names or the folders say about each."""

import hashlib
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from kinetune.datasets.archives import is_archive, list_archive
from kinetune.datasets.benchmarks import find_benchmark, standard_files
from kinetune.datasets.entries import Entry, Recording, Segment
from kinetune.datasets.folders import label_by_folders
from kinetune.datasets.listing import INFO_FILE, list_folder, tidy
from kinetune.datasets.manifest import is_manifest, lists_recordings, read_manifest
from kinetune.datasets.origin import title_of
from kinetune.datasets.recordings import find_commoner_kind, recordings_in_archive, recordings_on_disk
from kinetune.errors import UserError
from kinetune.formats.file import File
from kinetune.formats.files import READERS, REFUSALS
from kinetune.formats.locations import Location, as_location
from kinetune.formats.options import ReadOptions
from kinetune.weights import POSE_VARIABLE

# A folder with this file holds generated people, and every report says so.
GENERATED_MARKER = "GENERATED.txt"
_NAMES_SHOWN = 3


@dataclass(frozen=True)
class Source:
    name: str
    entries: list[Entry]
    generated: bool = False
    transfer_test_people: tuple[str, ...] = ()  # where a benchmark's protocol fixes them
    notes: tuple[str, ...] = ()  # how labels were found, and what was left out
    aligned: bool = False  # a manifest says where in each recording the motion starts

    @property
    def title(self) -> str:
        return title_of(self.name, self.generated)

    def videos(self) -> list[Entry]:
        """For what needs pictures or sound."""
        if not (videos := [entry for entry in self.entries if entry.is_video]):
            raise UserError(f"{self.name}: holds keypoints, but this needs the videos themselves; pass those")
        return videos

    def signature(self) -> str:
        """Changes when a file is added, removed, relabelled or written to, or an option changes. Opens no file."""
        digest = hashlib.sha256(repr((self.name, self.generated, self.transfer_test_people, self.notes)).encode())
        for entry in self.entries:
            files = entry.files, entry.stamps()
            digest.update(repr((entry.name, entry.segments, entry.hints, vars(entry.options), files)).encode())
        if any(entry.is_video for entry in self.entries):
            digest.update(os.fsencode(os.environ.get(POSE_VARIABLE, "")))
        return digest.hexdigest()[:16]


def discover(path: os.PathLike[str] | str, options: ReadOptions | None = None) -> Source:
    """A file, a folder, an archive, a manifest, or shards that `prepare` wrote (these also on S3)."""
    options, root = options or ReadOptions(), as_location(path)
    if not isinstance(root, Path) or (root / INFO_FILE).exists():
        return _from_store(root, options)
    if not root.exists():
        raise UserError(f"{path}: no such file or folder; check the path")
    # The name that the user gave says what a file is, even if it is a link to one that has no extension.
    given = Path(path).expanduser().absolute()
    if root.is_dir():
        return from_files(root, _with_archives_opened(list_folder(root)), options, str(path))
    if is_archive(given.name):
        return from_files(given, list_archive(given), options, str(path))
    if is_manifest(given.name) or lists_recordings(File(str(given))):
        return _from_manifest(given.parent, File(str(given)), {}, options)
    entry = Entry(File(str(given)), tidy(os.fspath(path)), options)
    return Source(tidy(given.name), [entry])


def _with_archives_opened(files: dict[str, File]) -> dict[str, File]:
    """A folder with nothing but archives, such as NTU's two, stands for their contents."""
    archives = {name: file for name, file in files.items() if is_archive(name)}
    if not archives or any(file.suffix in READERS and file.suffix != ".txt" for file in files.values()):
        return files
    for name, archive in archives.items():
        prefix = name.partition(".")[0] + "/" if len(archives) > 1 else ""
        files = files | {prefix + member: file for member, file in list_archive(Path(archive.path)).items()}
    return files


def from_files(root: Path, files: dict[str, File], options: ReadOptions, shown: str) -> Source:
    # A manifest may lie in a folder that only wraps the data set.
    wrapper = os.path.commonprefix(list(files)).rpartition("/")[0]  # noqa: RUF071
    if wrapper and any(map(is_manifest, files)):
        files = {name.removeprefix(f"{wrapper}/"): file for name, file in files.items()}
    if manifests := sorted(name for name in files if "/" not in name and is_manifest(name)):
        exact = [name for name in manifests if name.lower() == "manifest.csv"]
        if len(exact or manifests) > 1:
            raise UserError(f"{shown}: has several manifests ({', '.join(manifests)}); pass the one to use")
        return _from_manifest(root, files[(exact or manifests)[0]], files, options)
    recordings, other_kind = find_commoner_kind(files)
    if not recordings:
        for name, file in files.items():
            if file.suffix in REFUSALS:
                raise UserError(f"{shown}: holds no recordings; {name} {REFUSALS[file.suffix]}")
        raise UserError(f"{shown}: holds no recordings; kinetune reads {', '.join(READERS)} files")
    generated = GENERATED_MARKER in files
    if found := find_benchmark(recordings):
        benchmark, labels = found
        names, notes = standard_files(benchmark, list(labels), files)
        others = [name for name in recordings if name not in labels]
        notes += _left_out(others, f"are not {benchmark.name}'s skeletons")
        entries = [Entry(recordings[name], name.rpartition("/")[2], options, hints=labels[name]) for name in names]
        return Source(benchmark.name, entries, generated, benchmark.transfer_test_people, tuple(notes))
    entries, notes = _by_folders(recordings, options)
    notes += _left_out([name for name, file in files.items() if file.suffix in REFUSALS], "kinetune cannot open")
    notes += _left_out(other_kind, "may repeat the others (a manifest.csv can list both videos and keypoints)")
    return Source(tidy(root.name), entries, generated, notes=tuple(notes))


def _by_folders(recordings: Mapping[str, Recording], options: ReadOptions) -> tuple[list[Entry], list[str]]:
    labels, convention = label_by_folders(recordings)
    kinds = {
        name: (name.count("/"), each.suffix if isinstance(each, File) else "") for name, each in recordings.items()
    }
    # Among equally common kinds the deepest wins, as notes lie above the data.
    usual = max(Counter(kinds.values()).items(), key=lambda item: (item[1], item[0][0], not item[0][1]))[0]
    entries = []
    for name, recording in recordings.items():
        entry = Entry(recording, name, options, hints=labels[name], stray=kinds[name] != usual)
        # The full convention overrules labels within a file; a shorter one is a guess, and does not.
        firm = {"person", "action", "take"} <= labels[name].keys()
        entries.append(replace(entry, segments=(Segment(labels[name]),)) if firm else entry)
    return entries, [f"folders were read as {convention}; a manifest.csv can say otherwise"] if convention else []


def _left_out(names: list[str], reason: str) -> list[str]:
    shown = ", ".join(sorted(names)[:_NAMES_SHOWN]) + (", ..." if len(names) > _NAMES_SHOWN else "")
    return [f"left out files that {reason}: {shown}"] if names else []


def _from_manifest(root: Path, manifest: File, files: Mapping[str, File], options: ReadOptions) -> Source:
    on_disk = partial(recordings_on_disk, Path(manifest.path).parent)
    resolve = on_disk if manifest.member is None else partial(recordings_in_archive, files)
    try:
        entries, notes = read_manifest(manifest, resolve, options)
    except UserError as error:
        raise UserError(f"{manifest.member or manifest.path}: {error}") from None
    generated = GENERATED_MARKER in files or (manifest.member is None and (root / GENERATED_MARKER).exists())
    aligned = any(segment.start is not None for entry in entries for segment in entry.segments)
    return Source(tidy(root.name), entries, generated, notes=tuple(notes), aligned=aligned)


def _from_store(folder: Location, options: ReadOptions) -> Source:
    from kinetune.datasets.store import ClipStore  # pyarrow is slow to import

    info = ClipStore(folder).info
    entries = [Entry(File(f"{folder}/{shard.file}"), shard.file, options) for shard in info.shards if shard.clips]
    return Source(info.name, entries, info.generated, info.transfer_test_people, aligned=info.aligned)
