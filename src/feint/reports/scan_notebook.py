"""A scan and its findings as a notebook shows them."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from feint.reports import scan_wording
from feint.reports import wording as say
from feint.reports.notebook import cell, frame, records_frame
from feint.reports.opening import Conclusion
from feint.reports.scan_page import explanation, scan_conclusion, scan_pair
from feint.runs.scan.summary import Finding, ScanSummary

COLUMNS = (
    "kind", "variant", "title", "rate", "rate_interval", "worst_rate", "cause", "failures", "rows", "moves", "examples",
)  # fmt: skip


def scan_html(summary: ScanSummary, folder: Path | None) -> str:
    pairs = [scan_pair(finding.examples[0], summary) for finding in summary.findings[:3]]
    notices = [*say.gate_notice(summary.gate), *summary.warnings]
    table = scan_wording.findings_table(summary)
    return cell(scan_conclusion(summary), table, pairs, notices, folder, scan_wording.legend(summary))


class FindingResult(dict[str, Any]):
    """One finding: a mapping, which also shows itself in a notebook and turns into a data frame."""

    _finding: Finding
    _summary: ScanSummary

    def _repr_html_(self) -> str:
        finding, summary = self._finding, self._summary
        typical = say.share_figure("", finding.rate, finding.rate_interval)
        table = say.Table(("typical (95% interval)", "worst case"), [(typical, say.percent(finding.worst_rate))])
        conclusion = Conclusion(say.capitalised(finding.title), "bad", list(explanation(finding, summary)), [])
        return cell(conclusion, table, (scan_pair(record, summary) for record in finding.examples), (), None)

    def to_frame(self) -> Any:
        """One row for each of its examples."""
        return records_frame(self["examples"])


class Findings(list[FindingResult]):
    """A scan's findings: a list, which also shows itself in a notebook and turns into a data frame."""

    _summary: ScanSummary

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return findings_of(replace(self._summary, findings=self._summary.findings[index]))
        return super().__getitem__(index)

    def _repr_html_(self) -> str:
        return scan_html(self._summary, None)

    def to_frame(self) -> Any:
        """One row for each finding."""
        return frame(self, list(dict.fromkeys([*COLUMNS, *(key for finding in self for key in finding)])))


def findings_of(summary: ScanSummary) -> Findings:
    findings = Findings(_results(summary))
    findings._summary = summary
    return findings


def _results(summary: ScanSummary) -> Iterable[FindingResult]:
    for finding, stored in zip(summary.findings, summary.to_json()["findings"], strict=True):
        result = FindingResult(stored)
        result._finding = finding
        result._summary = summary
        yield result
