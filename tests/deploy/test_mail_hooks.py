import os
import signal
import socket
import subprocess

import pytest

from tests.daemons import Daemon
from tests.deploy.mail_servers import DEPLOY, dovecot, rspamd
from tests.mails import mail, reported
from tests.support import eventually, free_port, program

TOKEN = "s3cret"
WITH_TOKEN = f'token = "{TOKEN}"; stream = "default";'


@pytest.fixture
def daemon(tmp_path):
    with Daemon(tmp_path, token=TOKEN, audit_rate=1) as running:
        yield running


@pytest.fixture(params=["down", "hung"])
def dead_url(request):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if request.param == "hung":
            port.listen(50)
        yield f"http://127.0.0.1:{port.getsockname()[1]}"


def await_scans(daemon, count):
    eventually(lambda: daemon.status()["scans"]["total"] == count)


def await_joined(daemon, count):
    eventually(lambda: daemon.status()["scans"]["joined"] == count)


def judged(daemon, rival, truths):
    """The rival's figures once the open audits are answered, oldest first."""
    audits = daemon.get("/v1/audit")["audits"]
    for audit, label in zip(audits, truths, strict=True):
        daemon.post("/v1/label", {"id": audit["id"], "label": label, "source": "audit"}).raise_for_status()
    eventually(lambda: daemon.status()["leader"]["error"]["count"] == len(truths))
    return daemon.status()["rivals"][rival]


def complaints(daemon):
    return {
        label: daemon.metric("riskrace_examples_total", label=label, source="complaint") for label in ("ham", "spam")
    }


def stamp(answer):
    return answer["milter"]["add_headers"]["X-Riskrace-Id"]["value"]


def test_a_mail_scanned_by_rspamd_and_moved_in_dovecot_is_one_scan_and_one_joined_complaint(daemon, tmp_path):
    with rspamd(tmp_path / "rspamd", daemon.url, WITH_TOKEN) as scan, dovecot(daemon.url, TOKEN) as account:
        answer = scan(mail())
        await_scans(daemon, 1)
        # A footer added after the scan changes the digest, so only the stamp can join these.
        account.deliver(f"X-Riskrace-Id: {stamp(answer)}\n".encode() + mail() + b"Checked for viruses.\n")
        account.move_newest("INBOX", "Junk")
        await_joined(daemon, 1)
    status = daemon.status()
    assert (status["scans"]["total"], status["examples"], status["leader"]["error"]["count"]) == (1, 1, 0)
    assert complaints(daemon) == {"ham": 0, "spam": 1}


def test_rspamd_sends_its_final_verdict_on_incoming_mail_and_replaces_forged_stamps(daemon, tmp_path):
    weighted = 'group "riskrace" { symbols { RISKRACE_HAM { weight = 20; priority = 5; } } }'
    with rspamd(tmp_path / "rspamd", daemon.url, WITH_TOKEN + "add_symbol = true;", weighted) as scan:
        for unsent in (scan(mail(8), User="bob"), scan(mail(9, X_Action="soft reject"))):
            assert unsent["milter"] == {"remove_headers": {"X-Riskrace-Id": 0}}
        answers = []
        for raw in (mail(1), mail(2, Subject="pills"), mail(3, X_Action="reject"), mail(4, X_Riskrace_Id="forged")):
            answers.append(scan(raw))
            await_scans(daemon, len(answers))
    audits = daemon.get("/v1/audit")["audits"]
    assert [audit["id"] for audit in audits] == [stamp(answer) for answer in answers]
    assert audits[0]["message_id"] == "<1@example.org>"
    assert answers[3]["milter"]["remove_headers"] == {"X-Riskrace-Id": 0}
    assert (answers[3]["score"], answers[3]["action"]) == (0, "no action")
    assert float(answers[3]["symbols"]["RISKRACE_HAM"]["options"][0]) <= 0
    assert judged(daemon, "rspamd", ["ham", "spam", "spam", "ham"])["error"]["estimate"] == 0


def test_rspamd_answers_while_its_scan_is_still_unanswered(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as hung:
        hung.settimeout(30)
        with rspamd(tmp_path / "rspamd", f"http://127.0.0.1:{hung.getsockname()[1]}") as scan:
            assert scan(mail())["action"] == "no action"
            with hung.accept()[0] as request:
                assert request.recv(1 << 16).startswith(b"POST /v1/scan")
                request.settimeout(0.2)
                with pytest.raises(TimeoutError):  # rspamd has not hung up
                    while request.recv(1 << 16):
                        pass


def test_rspamds_verdict_does_not_depend_on_a_dead_daemon(dead_url, tmp_path):
    with rspamd(tmp_path / "rspamd", dead_url, "add_symbol = true;") as scan:
        for _ in range(3):
            answer = scan(mail(Subject="pills"))
            assert (answer["action"], list(answer["symbols"])) == ("add header", ["PILLS"])


def test_only_one_mail_waits_for_its_symbol_when_the_daemon_hangs(daemon, tmp_path):
    with rspamd(tmp_path / "rspamd", daemon.url, WITH_TOKEN + "add_symbol = true;") as scan:
        eventually(lambda: scan(mail())["symbols"])
        sent = scan(mail(1))
        eventually(lambda: stamp(sent) in [audit["id"] for audit in daemon.get("/v1/audit")["audits"]])
        daemon.process.send_signal(signal.SIGSTOP)
        assert [scan(mail())["action"] for _ in range(4)] == ["no action"] * 4
        daemon.process.send_signal(signal.SIGCONT)
        eventually(lambda: scan(mail())["symbols"])
    assert (tmp_path / "rspamd/log").read_text().count("/v1/score failed") == 1


def test_only_moves_that_say_something_are_reported(daemon):
    moves = [
        ("INBOX", "Archive", 0),
        ("Archive", "Junk", 1),
        ("Junk", "Trash", 1),
        ("Trash", "Junk", 1),  # a repeat
        ("Junk", "Papierkorb", 1),
        ("Papierkorb", "Junk", 1),
        ("Junk", "INBOX", 2),
    ]
    with dovecot(daemon.url, TOKEN) as account:
        account.deliver(mail())
        for origin, target, examples in moves:
            account.move_newest(origin, target)
            eventually(lambda examples=examples: daemon.status()["examples"] == examples, 10)
    assert complaints(daemon) == {"ham": 1, "spam": 1}


def test_a_move_succeeds_beside_a_dead_daemon(dead_url):
    with dovecot(dead_url) as account:
        account.deliver(mail())
        account.move_newest("INBOX", "Junk")
        assert (account.count("INBOX"), account.count("Junk")) == (0, 1)


def pipe(raw, url, **options):
    environment = {"PATH": os.environ["PATH"], "RISKRACE_URL": url, "RISKRACE_TOKEN": TOKEN}
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    # The limit is below the command's own wait for the daemon.
    return subprocess.run([DEPLOY / "spamassassin/riskrace-scan"], input=raw, env=environment, timeout=8, **options)


def test_the_pipe_sends_spamassassins_verdict_and_rspamc_complains_of_the_same_mail(daemon):
    mails = [
        b"X-Spam-Status: Yes, score=9.1 required=5.0\n" + reported(mail(1)),
        b"X-Spam-Status: No, score=-0.5 required=5.0\n" + mail(2, "X-Spam-Status: Yes, score=9\n"),
    ]
    for count, raw in enumerate(mails, 1):
        assert pipe(raw, daemon.url).stdout == raw
        await_scans(daemon, count)
    rspamc = [program("rspamc"), "--connect", daemon.url.removeprefix("http://"), "--password", TOKEN, "learn_spam"]
    assert b"success = true" in subprocess.run(rspamc, input=mail(1), capture_output=True, check=True).stdout
    await_joined(daemon, 1)
    rival = judged(daemon, "spamassassin", ["spam", "ham"])
    assert (rival["error"]["count"], rival["error"]["estimate"]) == (2, 0)


def test_the_pipe_passes_any_bytes_through_beside_a_dead_daemon(dead_url):
    for raw in (mail(), b"", bytes(range(256)), b"x" * (25 << 20)):
        done = pipe(raw, dead_url)
        assert (done.returncode, done.stderr, done.stdout == raw) == (0, b"", True)


def test_the_pipe_asks_for_a_retry_only_if_it_could_not_pass_the_mail_on():
    assert pipe(mail(), "no url").returncode == 0
    with open("/dev/full", "wb") as full:  # noqa: PTH123
        assert pipe(mail(), f"http://127.0.0.1:{free_port()}", stdout=full).returncode == os.EX_TEMPFAIL
