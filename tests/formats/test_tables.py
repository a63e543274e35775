import re

import numpy as np
import pytest

from kinetune import UserError, read_clips
from sample_files import FRAMES, ORDERS, assert_body, kinect, long_name, pixels, save, table, wide_table

POINTS, BODY = pixels("coco17") + 0.25, pixels("body15") + 0.25
CLEAN = wide_table(POINTS)


def read(folder, text, **options):
    return read_clips(save(folder / "joints.csv", text), **options)


def with_lines(change):
    return lambda text: "\n".join(change(text.splitlines())) + "\n"


SPREADSHEET_HABITS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', text),
    "tabs": lambda text: text.replace(",", "\t"),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "upper case": str.upper,
    "spaces": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: text.replace("\n", "\n,,,\n\n"),
    "title": lambda text: "Dance study, May\n\n" + text,
    "separator hint": lambda text: "sep=;\n" + text.replace(",", ";"),
    "trailing commas": lambda text: text.replace("\n", ",,\n"),
    "remark below": lambda text: text + "exported by Ana\n",
    "repeated header": with_lines(lambda lines: lines[:9] + lines[:1] + lines[9:]),
    "rows in reverse": with_lines(lambda lines: lines[:1] + lines[:0:-1]),
    "columns in reverse": with_lines(lambda lines: [",".join(line.split(",")[::-1]) for line in lines]),
    "index column": with_lines(lambda lines: [f"{n or ''},{line}" for n, line in enumerate(lines)]),
}


@pytest.mark.parametrize("habit", SPREADSHEET_HABITS)
def test_a_table_as_spreadsheets_save_it(tmp_path, habit):
    [clip] = read(tmp_path, SPREADSHEET_HABITS[habit](CLEAN))
    assert_body(clip, BODY)


@pytest.mark.parametrize("column", ["{joint}.{axis}", "{axis}_{joint}", "{joint} {axis} (px)", "kp{number}_{axis}"])
def test_column_names(tmp_path, column):
    assert_body(read(tmp_path, wide_table(POINTS, column=column), layout="coco17")[0], BODY)


@pytest.mark.parametrize("layout", ["body15", "body25", "coco18", "halpe26", "h36m17", "kinect20", "mediapipe33"])
def test_named_columns_tell_the_layout(tmp_path, layout):
    order = ORDERS[layout].replace(" top", " head_top")
    [clip] = read(tmp_path, wide_table(pixels(layout), order))
    assert clip.layout == layout
    assert_body(clip, pixels("body15"))


def test_a_table_in_metres(tmp_path):
    [clip] = read(tmp_path, wide_table(kinect("body15"), "body15", "{joint} {axis} [m]"))
    assert_body(clip, kinect("body15"))
    assert clip.units == "m"


def test_a_header_in_two_rows(tmp_path):
    parts = ["bodyparts", *(long_name(joint) for joint in ORDERS["coco17"].split() for _ in "xy")]
    rows = [parts, ["coords", *"xy" * 17], *([n, *pose.ravel()] for n, pose in enumerate(POINTS))]
    assert_body(read(tmp_path, table(["scorer", *["DLC"] * 34], rows))[0], BODY)


def test_thousands_separators(tmp_path):
    rows = [[n, *(f"{value:,.2f}" for value in pose.ravel())] for n, pose in enumerate(POINTS + 500)]
    text = table(CLEAN.partition("\n")[0].split(","), rows, ";")
    for variant in text, text.translate(str.maketrans(",.", ".,")):
        assert_body(read(tmp_path, variant)[0], BODY + 500)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("600.25", "abc", 1), "line 2, column 'nose_x': 'abc' is not a number"),
        (CLEAN.replace("600.25", '"1,234"', 1), "'1,234' could be a fraction or thousands"),
        (CLEAN.replace("600.25", "600.250.000", 1), "is not a number"),
        (CLEAN.replace(".", ","), "line 2 has 69 cells, but the header names 35"),
        (CLEAN[:-40], "line 25 has"),
        (CLEAN.replace("left_eye_y", "left_eye_q"), "has the column 'left_eye_x', but not that joint's y"),
        (CLEAN.replace("left_eye", "nose"), "more than one column for 'nose_x'"),
        (CLEAN + CLEAN.partition("\n")[2], "line 26: the frame numbers start again"),
        (CLEAN.replace("\n3,", "\n3.5,"), "line 5: '3.5' is no frame number"),
        (CLEAN.replace("\n23,", "\n4000000000,"), "over the limit of 1,000,000 frames"),
        (CLEAN.partition("\n")[0], "has a header but no rows"),
        (CLEAN.partition("\n")[2], "has no header that names joints"),
        (CLEAN.encode("utf-16"), "save the file as UTF-8"),
    ],
    ids=lambda value: value[:30] if len(value) < 70 else "",
)
def test_what_cannot_be_read_for_sure_is_refused(tmp_path, text, message):
    with pytest.raises(UserError, match=rf"joints\.csv: .*{re.escape(message)}"):
        read(tmp_path, text)


@pytest.mark.parametrize(("name", "scale"), [("time", 1), ("Time (ms)", 1e3), ("timestamp", 1e3), ("timestamp", 1e6)])
def test_uneven_times_are_evened_out(tmp_path, name, scale):
    # The motion is a straight line in time, so the evened clip is known exactly.
    moments = np.array([0, 1, 2, 3.4, 4.4, 5, 6, 8, 9, 10, 11, 11, 12, 13, 15, 16, 17, 18, 19, 20, 21, 22, 23])
    points = POINTS[0] + moments[:, None, None] * (POINTS[1] - POINTS[0])
    [clip] = read(tmp_path, wide_table(points, first=(name, (5 + moments / 25) * scale)))
    assert_body(clip, BODY)
    assert clip.fps == 25


def test_a_pause_in_the_times_stays_a_gap(tmp_path):
    kept = [*range(8), *range(16, FRAMES)]
    [clip] = read(tmp_path, wide_table(POINTS[kept], first=("time", np.array(kept) / 30)))
    expected = BODY.copy()
    expected[8:16] = np.nan
    assert_body(clip, expected)


def test_one_table_of_several_recordings_or_of_several_people(tmp_path):
    header = ["person", *CLEAN.partition("\n")[0].split(",")]
    rows = [[who, n, *pose.ravel()] for who, points in ((0, POINTS / 2), (1, POINTS)) for n, pose in enumerate(points)]
    assert [(clip.person, clip.frames) for clip in read(tmp_path, table(header, rows))] == [("0", 24), ("1", 24)]
    [main] = read(tmp_path, table(header, sorted(rows, key=lambda row: row[1])))
    assert_body(main, BODY)
