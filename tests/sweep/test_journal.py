import json

import pytest

from kinetune import UserError
from kinetune.sweep import journal as journals
from kinetune.sweep.journal import open_journal
from kinetune.sweep.records import Records

REQUEST = {"data": "abc", "settings": {"seed": 1}}


def leave_unfinished(folder, request=REQUEST):
    with open_journal(folder, request) as journal:
        (journal.folder / "1.checkpoint").touch()
    return journal


def test_resume_takes_the_sweep_with_the_same_request_and_its_time(tmp_path):
    first = leave_unfinished(tmp_path)
    leave_unfinished(tmp_path, REQUEST | {"data": "other"})
    file = first.folder / "sweep.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {"seconds": 500}))
    with open_journal(tmp_path, REQUEST, resume=True) as again:
        assert (again.id, again.resumed, again.seconds() >= 500) == (first.id, True, True)


def test_with_nothing_unfinished_resume_starts_a_sweep(tmp_path):
    with open_journal(tmp_path, REQUEST, resume=True) as journal:
        assert not journal.resumed


def test_resume_does_not_start_over_because_of_a_changed_setting(tmp_path):
    leave_unfinished(tmp_path)
    with pytest.raises(UserError, match=r"differs in settings\.seed; resume it as it was started"):
        open_journal(tmp_path, REQUEST | {"settings": {"seed": 2}}, resume=True).__enter__()


def test_a_running_sweep_cannot_be_resumed_nor_is_it_abandoned(tmp_path, monkeypatch):
    monkeypatch.setattr(journals, "BEAT", 0.05)
    with open_journal(tmp_path, REQUEST), open_journal(tmp_path, REQUEST) as second:
        with pytest.raises(UserError, match="still running"):
            open_journal(tmp_path, REQUEST, resume=True).__enter__()
        assert second.abandoned() == []


def test_a_completed_sweep_takes_its_folder_and_those_of_its_earlier_tries_along(tmp_path):
    leave_unfinished(tmp_path)
    other = leave_unfinished(tmp_path, REQUEST | {"data": "other"})
    with open_journal(tmp_path, REQUEST) as journal:
        journal.completed = True
    assert list(tmp_path.iterdir()) == [other.folder]


@pytest.mark.parametrize(("text", "cause"), [('{"format_version": 2, "new": 1}', "newer kinetune"), ("{", "damaged")])
def test_state_that_cannot_be_read_is_named(tmp_path, text, cause):
    (leave_unfinished(tmp_path).folder / "sweep.json").write_text(text)
    with pytest.raises(UserError, match=rf"sweep\.json.*{cause}"):
        open_journal(tmp_path, REQUEST, resume=True).__enter__()


def test_a_record_of_format_1_opens(tmp_path):
    (tmp_path / "2.json").write_text(
        '{"number": 2, "point": {"seed": "3"}, "state": "stopped", "attempts": 1, "seconds": 2.5,'
        '"entries": [{"time": 1, "progress": 0.25, "step": 4, "metrics": {"merit": 0.5, "other": NaN},'
        '"curves": [["loss", 4, 0.1]]}]}'
    )
    records = Records(tmp_path)
    (record,) = records.read_all()
    records.write(record)
    assert repr(records.read(2)) == repr(record)
    assert (record.state, record.scored[0].metrics["merit"]) == ("stopped", 0.5)
