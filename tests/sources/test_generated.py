from itertools import islice

import pytest

from riskrace.engine.engine import Engine
from riskrace.engine.spec import Policy
from riskrace.records.reader import Reader
from riskrace.sources.generated import CAMPAIGN_LENGTH, EXAMPLES_A_SECOND, HEAD_START, generated_records


@pytest.fixture(scope="module")
def statuses():
    """The demo's status at each second from its head start on, through its first three campaigns."""
    engine, reader, records = Engine(Policy()), Reader(Policy().hash_bits), generated_records()
    statuses, size = [], HEAD_START
    while engine.examples < 3 * CAMPAIGN_LENGTH:
        engine.learn(reader.records(list(islice(records, size))).batch)
        statuses.append(engine.view("default", engine.freeze_leader()).status)
        size = EXAMPLES_A_SECOND
    return statuses


def test_the_demo_opens_calm_with_a_best_hypothesis_and_a_beaten_rival(statuses):
    first = statuses[0]
    assert not first["drift"] and first["rejected"] == 0
    assert 0.005 < first["best"]["error"]["estimate"] < 0.03
    assert first["rivals"]["keyword-filter"]["verdicts"]["error"] == "leader_better"


@pytest.mark.parametrize("start", [0, CAMPAIGN_LENGTH // EXAMPLES_A_SECOND])
def test_the_first_half_minute_and_the_next_campaign_bring_drift_prunes_and_a_new_best(statuses, start):
    before, *during, after = statuses[start : start + 31]
    assert any(status["drift"] for status in during) and not (before["drift"] or after["drift"])
    assert after["race"]["pruned"] > before["race"]["pruned"]
    assert before["best"]["id"] not in [hypothesis["id"] for hypothesis in after["hypotheses"]]
    assert 0.01 < after["leader"]["error"]["estimate"] < 0.03
