import base64
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from riskrace.errors import InputError
from riskrace.records.decoded import Reason
from riskrace.sources.dead_letters import DeadLetterFile
from riskrace.sources.delivery import Refused


def refused(raw):
    return Refused("mail.jsonl line 7", Reason.malformed, "not JSON", raw)


def letters(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_letter_keeps_its_record_exactly_and_privately(tmp_path):
    DeadLetterFile(path := tmp_path / "dead").write("mail", [refused('"é\n\u2028'.encode()), refused(b"\xff")])
    text, binary = letters(path)
    assert (text["stream"], text["where"], text["reason"]) == ("mail", "mail.jsonl line 7", "malformed")
    assert (text["record"], base64.b64decode(binary["record_base64"])) == ('"é\n\u2028', b"\xff")
    assert path.stat().st_mode & 0o777 == 0o600


def test_threads_write_whole_lines(tmp_path):
    file = DeadLetterFile(tmp_path / "dead")
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: file.write(str(n), [refused(b"x" * 9000)]), range(100)))
    assert sorted(int(letter["stream"]) for letter in letters(tmp_path / "dead")) == list(range(100))


def test_the_newest_letters_are_kept_in_two_bounded_files(tmp_path):
    DeadLetterFile(tmp_path / "dead", max_bytes=1000).write("mail", [refused(b"%d" % n) for n in range(100)])
    kept = [int(letter["record"]) for name in ("dead.1", "dead") for letter in letters(tmp_path / name)]
    assert len(kept) > 6 and kept == list(range(100 - len(kept), 100))
    assert [path.stat().st_size <= 1000 for path in tmp_path.iterdir()] == [True, True]


def test_a_bad_path_is_refused_at_the_start_and_only_logged_later(tmp_path, caplog):
    path = tmp_path / "folder" / "dead"
    with pytest.raises(InputError, match="No such file"):
        DeadLetterFile(path)
    path.parent.mkdir()
    file = DeadLetterFile(path)
    path.parent.rename(tmp_path / "moved")
    for _ in range(3):
        file.write("mail", [refused(b"x")])
    assert caplog.text.count("Dead letters are lost") == 1
