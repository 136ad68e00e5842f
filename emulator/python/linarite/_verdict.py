"""Puts what an account shows into its test's reports."""

import time
from dataclasses import dataclass, field
from typing import Any

from ._account import Account
from ._control import LinariteError
from ._report import describe
from ._settings import Settings
from ._sights import Finding


@dataclass
class Verdict:
    account: Account
    settings: Settings
    is_test_running: bool = False
    """Then a report is a subtest's, and what looks like a mistake may be meant for the next."""
    withheld: list[str] = field(default_factory=list)
    """The variables that the test did not get."""
    _reported: set[tuple[str, str | None]] = field(default_factory=set)
    _last_findings: list[Finding] | None = None
    _roles: list[tuple[int, str, list[str]]] = field(default_factory=list)
    """When, and on which server, all tests so far needed these roles."""

    def take_last_look(self) -> None:
        """For what the test's fixtures did as they ended, before the account goes."""
        self._last_findings = self._findings()
        if self.settings.access == "identity":
            roles = self.account._needed_roles(server="true")
            self._roles = [(time.monotonic_ns(), self.account.url, roles)]

    def amend(self, report: Any) -> None:
        try:
            report.linarite_roles, report.linarite_withheld = self._roles, self.withheld
            if report.passed and report.when != "setup" and not self.is_test_running:
                self._judge(report)
            if report.failed and self._last_findings is None:
                report.sections.append(("Linarite", describe(self.account, self._findings())))
        except (LinariteError, OSError) as error:
            # Raising here would end the whole run, and hide the test's own failure.
            report.sections.append(("Linarite", f"cannot look at the account: {error}"))

    def _findings(self) -> list[Finding]:
        if self._last_findings is not None:
            return self._last_findings
        return self.account._before_resets + self.account.findings()

    def _judge(self, report: Any) -> None:
        news = [
            finding
            for finding in self._findings()
            if finding.kind not in self.settings.allow
            and (finding.kind, finding.queue) not in self._reported
        ]
        self._reported |= {(finding.kind, finding.queue) for finding in news}
        if news and self.settings.check:
            report.outcome = "failed"
            report.longrepr = "\n".join(f"Linarite found {finding}" for finding in news)
        else:
            report.linarite_findings = list(map(str, news))
