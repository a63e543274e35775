"""Kinder-Gator: ordinary wide tables of Kinect joints, with the labels in the file's name."""

import re
from dataclasses import replace
from typing import Any

from kinetune.formats import csv_table
from kinetune.formats.file import File
from kinetune.formats.options import ReadOptions
from kinetune.skeleton.clip import Clip

NAME = "kinder-gator"
# The data set has no protocol of its own. These are three children and three adults.
TEST_PEOPLE = ("103", "290", "565", "644", "888", "970")
# The number after the person is the order of performance, not the class.
_FILE_NAME = re.compile(r"POSE-p(\d+)_\d+-(.+?)-+(\d+)\.csv", re.IGNORECASE)


def labels(file_name: str) -> dict[str, Any]:
    if not (name := _FILE_NAME.fullmatch(file_name)):
        return {}
    person, action, take = name.groups()
    return {"person": person, "action": action, "take": take, "split": "test" if person in TEST_PEOPLE else "train"}


def read(file: File, options: ReadOptions) -> list[Clip]:
    return [
        replace(clip, units="m", history=replace(clip.history, format=NAME), **labels(file.name))
        for clip in csv_table.read(file, options.model_copy(update={"up": "y"}))
    ]
