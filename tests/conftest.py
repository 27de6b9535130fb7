import os

import pytest

pytest_plugins = [
    "tests.support.callers",
    "tests.support.servers",
    "tests.support.browsers",
    "tests.support.triggers",
    "tests.support.commands",
    "tests.support.incidents",
]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _failed_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _failed_if_skipped_in_ci((yield))


def _failed_if_skipped_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"A skip fails in CI: {report.longrepr}"
    return report
