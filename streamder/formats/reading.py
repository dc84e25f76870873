"""Files, folders and standard input to turns."""

from functools import partial

from streamder.formats import rttm
from streamder.formats.corpus import Corpus, Gatherer
from streamder.formats.source import Paths, Problems, files_in, name_of, opened


def read_turns(paths: Paths, *, is_reference: bool = False) -> Corpus:
    """Turns by recording id. "-" is standard input."""
    problems = Problems()
    gatherer = Gatherer(problems, is_reference)
    for path in files_in(paths, [".rttm"]):
        with opened(path) as text:
            for columns in rttm.parse(text, partial(problems.add, name_of(path))):
                gatherer.add(name_of(path), columns)
    return gatherer.corpus()
