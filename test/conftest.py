"""Profiles for the property tests, and the count of the programs that they ran.

`--hypothesis-profile=long` runs $MATRIXOPT_PROGRAMS programs. $MATRIXOPT_SEED chooses other programs.
"""

import os

from hypothesis import HealthCheck, Phase, settings

_shared = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=500, phases=[Phase.generate], **_shared)
settings.register_profile(
    "long", settings.get_profile("quick"), max_examples=int(os.environ.get("MATRIXOPT_PROGRAMS", "20000"))
)
settings.load_profile("quick")


def pytest_terminal_summary(terminalreporter):
    reports = terminalreporter.getreports("passed") + terminalreporter.getreports("failed")
    if count := sum(dict(report.user_properties).get("programs", 0) for report in reports):
        terminalreporter.write_line(f"{count} random programs run")
