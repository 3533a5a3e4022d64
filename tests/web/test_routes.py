import json
import socket

import pytest

import riskrace as library
from tests.daemons import Daemon, ndjson, riskrace
from tests.streams import messages

SPAM, HAM = (messages(1, seed=1, spam_share=share, strays=0)[0] for share in (1, 0))
MAIL = b"Message-ID: <1@example.org>\nSubject: lunch\n\nSee you at noon.\n"


@pytest.fixture(scope="module")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("routes"), token="secret") as running:
        running.post("/v1/examples", [each | {"rivals": {"leader": {"spam": True}}} for each in messages(1000)])
        yield running


def ask(daemon, *arguments, **keywords):
    return riskrace(*arguments, "--url", daemon.url, token="secret", **keywords)


def test_examples_are_answered_line_by_line(daemon):
    before = daemon.status()
    body = ndjson([SPAM, {"text": "a"}]) + "\nnot json\n" + ndjson([HAM | {"id": "twice"}] * 2)
    answer = daemon.post("/v1/examples", body.encode()).json()
    assert [answer[key] for key in ("accepted", "rejected", "repeats")] == [2, 2, 1]
    assert [(error["line"], error["reason"]) for error in answer["errors"]] == [(2, "no_label"), (4, "malformed")]
    after = daemon.status()
    assert (after["examples"] - before["examples"], after["rejected"] - before["rejected"]) == (2, 2)


def test_scores_come_singly_or_in_order_from_the_model_asked_for(daemon):
    one = daemon.post("/v1/score", SPAM).json()
    assert (one["spam"], one["model"]) == (True, "leader")
    many = [json.loads(line) for line in daemon.post("/v1/score", [HAM, {"features": 3}, SPAM]).text.splitlines()]
    assert [each.get("spam") for each in many] == [False, None, True]
    assert many[1]["error"]["line"] == 2
    best = daemon.get("/v1/best")["best"]["id"]
    assert daemon.post("/v1/score", SPAM, model="best").json() == daemon.post("/v1/score", SPAM, model=best).json()
    assert "buy" in " ".join(term["term"] for term in daemon.post("/v1/score", SPAM, explain=1).json()["terms"])


def test_the_best_is_saved_loaded_and_entered_again(daemon, tmp_path):
    path = tmp_path / "best.model"
    path.write_bytes(b"an older model")
    path.chmod(0o640)
    with path.open("rb") as being_loaded:
        assert "is best" in ask(daemon, "best", "--save", path).stdout
        assert being_loaded.read() == b"an older model"
    assert path.stat().st_mode & 0o777 == 0o640
    score = daemon.post("/v1/score", SPAM, model="best").json()["score"]
    assert library.load_model(path).score(SPAM) == score
    entered = json.loads(ask(daemon, "enter", path, "--json").stdout)["id"]
    assert daemon.post("/v1/score", SPAM, model=entered).json()["score"] == score
    assert [each["error"]["count"] for each in daemon.status()["hypotheses"] if each["id"] == entered] == [0]
    assert daemon.get("/v1/race/events")["events"][-1]["evidence"] == {"reason": "uploaded"}


def test_the_commands_print_their_routes_body(daemon):
    assert json.loads(ask(daemon, "status", "--json").stdout) == daemon.status()
    assert json.loads(ask(daemon, "best", "--json").stdout) == daemon.get("/v1/best")
    assert json.loads(ask(daemon, "score", "--json", SPAM["text"]).stdout) == daemon.post("/v1/score", SPAM).json()
    assert [line.split()[0] for line in ask(daemon, "score", input=ndjson([HAM, SPAM])).stdout.splitlines()] == [
        "ham",
        "spam",
    ]
    assert "Race:" in ask(daemon, "status").stdout
    refused = riskrace("status", "--url", daemon.url)
    assert (refused.returncode, "RISKRACE_TOKEN" in refused.stderr) == (2, True)


def test_metrics_repeat_the_status_and_no_rival_passes_for_the_leader(daemon):
    status = daemon.status()
    for model, figures in (
        ("leader", status["leader"]),
        ("best", status["best"]),
        ("rival:leader", status["rivals"]["leader"]),
    ):
        for name, key in (("risk", "estimate"), ("risk_lower", "lower"), ("risk_upper", "upper")):
            assert daemon.metric(f"riskrace_{name}", model=model, loss="error", window="all") == figures["error"][key]
    variance = daemon.metric("riskrace_risk_variance", model="leader", loss="hinge", window="recent")
    assert variance == status["leader"]["recent"]["hinge"]["variance"]
    assert daemon.metric("riskrace_best_hypothesis_id", stream="default") == status["best"]["id"]


def test_a_complaint_finds_its_scan_by_the_stored_message_and_counts_once(daemon):
    before = daemon.status()
    scan = daemon.http.post("/v1/scan", content=MAIL, headers={"Content-Type": "message/rfc822"}).json()
    assert (scan["audit"], bool(scan["id"])) == (False, True)
    stored = b"X-Spam-Flag: NO\r\n" + MAIL.replace(b"\n", b"\r\n")
    assert [daemon.post("/learnspam", stored).json()["accepted"] for _ in range(2)] == [1, 0]
    assert daemon.post("/v1/label", {"id": scan["id"], "label": "ham"}).json()["accepted"] == 1
    after = daemon.status()
    assert after["scans"]["joined"] - before["scans"]["joined"] == 2
    assert (after["reversals"] - before["reversals"], after["leader"]["error"]) == (1, before["leader"]["error"])


def test_mails_that_share_a_forged_stamp_each_count_once(daemon):
    mails = [b"X-Riskrace-Id: forged\nSubject: offer\n\nNumber %d\n" % number for number in range(3)]
    assert [daemon.post("/learnspam", mail).json()["accepted"] for mail in mails * 2] == [1, 1, 1, 0, 0, 0]


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("/v1/examples", b"", 422, "empty"),
        ("/v1/examples", b'{"text": "a"}', 422, "no label"),
        ("/v1/examples", b'{"label": "ham", "x": ' + b"[" * 99 + b"]" * 99 + b"}", 422, "nest"),
        ("/v1/label", b'{"id": "nobody", "label": "ham"}', 422, "no scan"),
        ("/v1/score", b'{"features": [1e999]}', 422, "finite"),
        ("/v1/score?model=999999", b'{"text": "a"}', 404, "No living hypothesis"),
        ("/v1/score?stream=other", b'{"text": "a"}', 404, "no stream"),
        ("/v1/hypotheses", b"not a model", 422, "not a riskrace model"),
        ("/v1/nothing", b"", 404, "openapi"),
        ("/v1/status", b"", 405, "Method"),
    ],
)
def test_a_bad_request_gets_a_problem_that_names_the_cause(daemon, route, body, status, cause):
    response = daemon.http.post(route, content=body)
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json")
    assert cause in response.json()["detail"]


def test_a_body_past_the_limit_is_refused_before_it_is_sent(daemon):
    with socket.create_connection(("127.0.0.1", daemon.port), timeout=10) as connection:
        connection.sendall(b"POST /v1/examples HTTP/1.0\r\nPassword: secret\r\nContent-Length: 100000000\r\n\r\n")
        assert b" 413 " in connection.recv(100)


@pytest.mark.parametrize(
    ("route", "headers", "status"),
    [
        ("/v1/status", {"Authorization": "Bearer wrong"}, 401),
        ("/metrics", {"Authorization": ""}, 401),
        ("/readyz", {"Authorization": ""}, 200),
        ("/v1/status", {"Host": "other.example"}, 403),
        ("/v1/status", {"Origin": "http://other.example"}, 403),
        ("/v1/status", {"Origin": "null"}, 403),
        ("/v1/status", {"Host": "localhost:1", "Origin": "http://localhost:2"}, 403),
        ("/v1/status", {"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
    ],
)
def test_the_token_the_host_and_the_origin_are_checked(daemon, route, headers, status):
    assert daemon.http.get(route, headers=headers).status_code == status


def test_audits_are_listed_until_answered_and_a_budget_certifies_scoring(tmp_path):
    with Daemon(tmp_path, audit_rate=1, fp_budget=0.1) as daemon:
        assert daemon.post("/v1/score", SPAM).json()["certified"] is False
        daemon.http.post("/v1/scan?id=q1", content=MAIL, headers={"Content-Type": "message/rfc822"})
        assert [(each["id"], "1@example.org" in each["message_id"]) for each in daemon.get("/v1/audit")["audits"]] == [
            ("q1", True)
        ]
        daemon.post("/v1/examples", {"id": "q1", "label": "ham"}).raise_for_status()
        assert daemon.get("/v1/audit") == {"audits": [], "total": 0}
        for seed in range(10):
            records = [each | {"id": f"{seed}-{at}"} for at, each in enumerate(messages(60, seed))]
            daemon.post("/v1/scan", records)
            daemon.post(
                "/v1/label", [{"id": each["id"], "label": each["label"], "source": "audit"} for each in records]
            )
        answer = daemon.post("/v1/scan", SPAM).json()
        assert (answer["certified"], answer["model"]) == (True, daemon.status()["best"]["id"])
