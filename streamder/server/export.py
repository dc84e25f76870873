"""Stored runs, out of the journal again."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from streamder.core.model.errors import InputError, InternalError, listed, shown
from streamder.core.model.events import REFERENCE_SOURCE, Event
from streamder.live.protocol import Message, Open, decode_message
from streamder.live.recording import Recording
from streamder.live.runs import Run
from streamder.server.journal import Journal


def chosen_runs(recording: Recording, system: str | None, run_id: str | None) -> list[Run]:
    """One run, or the current run of one system, or that of each."""
    if run_id is not None:
        if run_id not in recording.runs or system not in (None, REFERENCE_SOURCE, recording.runs[run_id].system):
            known = [run.id for run in recording.runs.values() if system in (None, REFERENCE_SOURCE, run.system)]
            raise InputError(
                f"recording {shown(recording.name)} has no run {shown(run_id)}, only {listed(known) or 'none'}"
            )
        return [recording.runs[run_id]]
    if system is None or system == REFERENCE_SOURCE:
        return [] if system else list(recording.streams.values())
    if system not in recording.streams:
        sources = [*recording.streams, *[REFERENCE_SOURCE] * bool(recording.references.by_number)]
        raise InputError(
            f"recording {shown(recording.name)} has no source {shown(system)}, only {listed(sources) or 'none'}"
        )
    return [recording.streams[system]]


def reference_events(recording: Recording, run: Run | None) -> Iterator[Event]:
    """The reference that a run is scored against or, for no run, the latest."""
    reference = recording.references.by_number.get(run.reference if run else recording.references.latest)
    yield from reference.log or () if reference else ()


def hypothesis_events(journal: Journal, name: str, runs: Collection[str]) -> Iterator[Event]:
    for entry in journal.entries(name):
        message = decode_message(entry.message)
        if entry.applied and not isinstance(message, Open) and (run := entry.run_of(message)) in runs:
            yield replace(message, run=run)


def events(journal: Journal, recording: Recording, runs: list[Run]) -> Iterator[Message]:
    """The settings, each run with its reference, and then the runs' own events in the order in which they came."""
    name, settings = recording.name, recording.settings.to_dict()
    if not runs:
        yield Open(name, **settings)
        yield from (replace(event, recording=name, run=None) for event in reference_events(recording, None))
    for run in sorted(runs, key=lambda run: not recording.references.is_other(run)):  # the latest reference comes last
        yield Open(name, **settings, run=run.id, system=run.system, tags=run.tags or None)
        yield from (replace(event, recording=name, run=run.id) for event in reference_events(recording, run))
    yield from hypothesis_events(journal, name, {run.id for run in runs})


def run_snapshots(journal: Journal, name: str) -> list[dict[str, Any]]:
    """Of all a recording's runs. If it cannot be loaded, those that were last stored."""
    if journal.has_unsaved_events(name):
        with suppress(InternalError):
            recording, _ = journal.restore(name)
            return [recording.snapshot(run) for run in recording.runs.values()]
    return [msgspec.json.decode(snapshot) for snapshot in journal.run_snapshots(name)]
