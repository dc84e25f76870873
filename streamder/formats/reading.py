"""Files, folders, standard input and objects to turns, whatever their format."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from streamder.core.model.errors import InputError, named_in_errors
from streamder.core.model.turns import Turns
from streamder.formats import readers
from streamder.formats.events import holds_events, read_references, read_runs
from streamder.formats.fields import Fields, GivenFields
from streamder.formats.files import ending_of, files_in, stem_of
from streamder.formats.gathering import Gatherer
from streamder.formats.objects import holds_turns, read_object
from streamder.formats.recordings import Corpus, corpus_of
from streamder.formats.source import Problems, Source, name_of, opened


def read_turns(given: Any, *, is_reference: bool = False, fields: GivenFields = None, by_name: bool = False) -> Corpus:
    """Turns by recording id, from files, folders, "-" for standard input, or a table or JSON that is already loaded.

    `fields` says what an unusual table holds: `{"speaker": "who", "start": 2, "end": 3, "unit": "ms"}`. With `by_name`,
    a file of one recording is named after the file, whatever id it gives. docs/formats.md lists the formats.
    """
    fields = Fields.of(fields)
    if holds_turns(given):
        return read_object(given, fields, is_reference)
    problems, played, channels = Problems(), Corpus(), set[str]()
    files: dict[Path, dict[str, Turns]] = {}
    unread: dict[str, Path] = {}

    def wanted(path: Path) -> bool:
        if not (is_wanted := _may_hold_turns(path, fields)):
            unread[stem_of(path)] = path
        return is_wanted

    for path in files_in(given, readers.ENDINGS, wanted, otherwise=".jsonl"):
        with opened(path) as text:
            source = Source(path, text, fields, problems)
            if ending_of(path) not in readers.OWN_ENCODING and holds_events(source.head):
                with named_in_errors(name_of(path)):
                    played.join(_read_events(source, is_reference))
            else:
                gatherer = Gatherer(fields, source.refuse, is_reference)
                files[path] = _read(source, gatherer, problems)
                channels |= gatherer.channels
    problems.check()
    corpus = corpus_of(files, by_name)
    corpus.channels, corpus.unread = frozenset(channels), unread
    return corpus.join(played)


def _read_events(source: Source, is_reference: bool) -> Corpus:
    return Corpus(read_references(source.lines())) if is_reference else Corpus.of_runs(read_runs(source.lines()))


def _read(source: Source, gatherer: Gatherer, problems: Problems) -> dict[str, Turns]:
    if ending_of(source.path) not in readers.OWN_ENCODING and not any(map(str.strip, source.head)):
        return {}
    before = len(problems)
    try:
        found = gatherer.gather(readers.reader_for(source)(source))
    except InputError as error:
        if len(problems) > before:
            problems.check()
        source.refuse(0, error)
        return {}
    if not gatherer.heard and len(problems) == before:
        source.refuse(0, "no turns in this file; for a recording with no speech, give an empty file")
    return found


def _may_hold_turns(path: Path, fields: Fields) -> bool:
    """Some of a folder's files may as well be notes, logs, events or lists of recordings."""
    if ending_of(path) not in readers.UNSURE:
        return True
    with opened(path, errors="replace") as text, suppress(InputError):
        source = Source(path, text, fields, Problems())
        return not holds_events(source.head) and readers.UNSURE[ending_of(path)](source)
    return False
