"""A diarizer's own output as events, on a local or a remote side. docs/producers.md has a recipe for each."""

from streamder.adapters.assemblyai import AssemblyAI
from streamder.adapters.deepgram import Deepgram
from streamder.adapters.diart import Diart, DiartSource, RttmText
from streamder.adapters.frames import FrameProbabilities
from streamder.adapters.pyannoteai import PyannoteAI
from streamder.adapters.speechmatics import Speechmatics
from streamder.adapters.words import Words

__all__ = [
    "AssemblyAI",
    "Deepgram",
    "Diart",
    "DiartSource",
    "FrameProbabilities",
    "PyannoteAI",
    "RttmText",
    "Speechmatics",
    "Words",
]
