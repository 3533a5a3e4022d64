import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """Under RISKRACE_REQUIRE_SERVICES=1, a test that skips has failed."""
    report = yield
    if report.skipped and os.environ.get("RISKRACE_REQUIRE_SERVICES") == "1":
        report.outcome = "failed"
        report.longrepr = f"RISKRACE_REQUIRE_SERVICES=1, but the test {report.longrepr[2]}"
    return report
