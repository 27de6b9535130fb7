import os

import pytest

pytest_plugins = [
    "tests.support.speed",
    "tests.support.callers",
    "tests.support.servers",
    "tests.support.browsers",
    "tests.support.triggers",
    "tests.support.commands",
    "tests.support.incidents",
    "tests.support.slack",
]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_skips_in_ci((yield))


def _fail_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails in CI: {report.longrepr}"
    return report
