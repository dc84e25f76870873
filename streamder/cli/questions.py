"""What `score`, `compare` and `run` can be asked beyond the score: why, on what, and whether it got worse."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, Self

import msgspec

from streamder.core.model.errors import InputError
from streamder.corpus.baseline import Baseline, Change, change_since
from streamder.corpus.matching import Matched
from streamder.corpus.report import Group, Report, SpeakerCounts, groups_of
from streamder.formats.groups import read_groups
from streamder.render import explanation, tables
from streamder.render.blocks import Block


def configure(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("analysis")
    group.add_argument("--explain", action="store_true", help="say where the errors lie, and name the worst stretches")
    group.add_argument(
        "--by", metavar="speakers|FILE", help="pool by number of speakers, or by a table of recording and group"
    )


class Answers(NamedTuple):
    report: Report
    groups: dict[str, Group]
    change: Change | None

    def to_dict(self) -> dict[str, Any]:
        """What there is to add to the report's own JSON."""
        report, values = self.report, dict[str, Any]()
        if report.recordings and (self.groups or report.overall.explanation):
            counts = report.speaker_counts()
            each = {name: {"reference": spoken, "hypothesis": heard} for name, (spoken, heard) in counts.items()}
            values["speaker_counts"] = msgspec.to_builtins(SpeakerCounts.of(list(counts.values()))) | {
                "recordings": each
            }
        if report.overall.explanation:
            values["worst"] = [{"recording": name} | stretch._asdict() for name, stretch in report.worst()]
        if self.groups:
            values["groups"] = {name: group.to_dict() for name, group in self.groups.items()}
        if self.change:
            values["baseline"] = self.change.to_dict()
        return values


class Questions(NamedTuple):
    groups: Mapping[str, str] | Literal["speakers"] | None
    baseline: Baseline | None
    seed: int

    @classmethod
    def of(cls, arguments: Namespace, systems: Iterable[Matched]) -> Self:
        """Their files are read and checked first, so that no long run ends in a refusal."""
        if arguments.tolerance is not None and arguments.baseline is None:
            raise InputError("--tolerance needs --baseline")
        groups = arguments.by if arguments.by in (None, "speakers") else read_groups(arguments.by)
        baseline = None if arguments.baseline is None else Baseline.of(arguments.baseline)
        for matched in systems:
            if isinstance(groups, dict):
                groups_of(matched.recordings, groups)
            if baseline and not matched.failures:
                baseline.require_same(matched.settings, matched.recordings)
        return cls(groups, baseline, arguments.seed)

    def answers(self, report: Report, complete: bool) -> Answers:
        """A run that is not `complete` has failed already, and cannot be compared with the baseline."""
        change = change_since(self.baseline, report, seed=self.seed) if self.baseline and complete else None
        return Answers(report, report.by(self.groups) if self.groups is not None else {}, change)

    def blocks(self, answers: Answers, system: str | None = None) -> list[Block]:
        whose, blocks = f"{system}: " if system else "", list[Block]()
        if answers.groups:
            blocks += tables.groups(whose + ("Speakers" if self.groups == "speakers" else "Group"), answers.groups)
        if answers.change:
            blocks += explanation.since_baseline(answers.change, f"{whose}Against the baseline")
        return blocks
