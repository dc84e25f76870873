"""One list of turns, said again in each producer's own messages. All of them are made up here."""

from itertools import groupby

from samples import rttm


def fragments(turns, step=500):
    """For each half second: its end, and the turns cut to it."""
    in_ms = [(speaker, round(1000 * start), round(1000 * end)) for speaker, start, end in turns]
    for begin in range(0, max(end for _, _, end in in_ms), step):
        cut = [
            (speaker, max(a, begin), min(b, begin + step)) for speaker, a, b in in_ms if b > begin and a < begin + step
        ]
        yield (begin + step) / 1000, [(speaker, a / 1000, b / 1000) for speaker, a, b in cut]


def diart_text(turns):
    return [rttm(cut, "127.0.0.1:7007") for _, cut in fragments(turns)]


def utterances(turns):
    """Words of up to 0.3 s with pauses of 0.1 s inside each turn, in time order, by ten-second stretch."""
    words = []
    for speaker, start, end in turns:
        start, end = round(1000 * start), round(1000 * end)
        for begin in range(start, end, 400):
            words.append((speaker, begin, end if begin + 400 >= end else begin + 300))
    words.sort(key=lambda word: word[1])
    return [(10 * stretch, list(group)) for stretch, group in groupby(words, lambda word: word[1] // 10_000)]


def guesses(words):
    """Partial results that the final one contradicts."""
    return [
        [(None, a, b + 200) for _, a, b in words[:1]],
        [(words[-1][0], a, b) for _, a, b in words[: len(words) // 2]],
    ]


def deepgram(turns):
    def results(start, words, final):
        spoken = [
            {"word": "so", "start": a / 1000, "end": b / 1000, "confidence": 1.0}
            | ({} if s is None else {"speaker": s})
            for s, a, b in words
        ]
        return {
            "type": "Results",
            "channel_index": [0, 1],
            "start": float(start),
            "duration": 10.0,
            "is_final": final,
            "channel": {"alternatives": [{"transcript": "so", "confidence": 1.0, "words": spoken}]},
            "metadata": {
                "request_id": "1",
                "model_uuid": "1",
                "model_info": {"name": "n", "version": "1", "arch": "a"},
            },
        }

    for start, words in utterances(turns):
        yield from [results(start, guess, False) for guess in guesses(words)]
        yield from [results(start, words, True)] * (1 + (start % 70 == 0))


def speechmatics(turns):
    def transcript(kind, start, words):
        results = [
            {
                "type": "word" if a < b else "punctuation",
                "start_time": a / 1000,
                "end_time": b / 1000,
                "alternatives": [{"content": "so", "confidence": 1.0, "speaker": "UU" if s is None else str(s)}],
            }
            for s, a, b in [*words, (9, 1000 * start, 1000 * start)]
        ]
        return {
            "message": kind,
            "metadata": {"start_time": start, "end_time": start + 10, "transcript": "so"},
            "results": results,
        }

    for start, words in utterances(turns):
        yield {"message": "AudioAdded", "seq_no": start}
        yield from [transcript("AddPartialTranscript", start, guess) for guess in guesses(words)]
        yield from [transcript("AddTranscript", start, words)] * (1 + (start % 70 == 0))
    yield {"message": "EndOfTranscript"}


def assemblyai(turns):
    """Every third turn is first put down to the wrong speaker, and revised at the end."""

    def listed(words):
        common = {"text": "so", "confidence": 1.0, "word_is_final": True}
        return [common | {"start": a, "end": b, "speaker": "UNKNOWN" if s is None else str(s)} for s, a, b in words]

    def turn(order, words, finished):
        common = {"type": "Turn", "turn_is_formatted": False, "transcript": "so", "end_of_turn_confidence": 1.0}
        return common | {"turn_order": order, "end_of_turn": finished, "words": listed(words)}

    revisions = []
    for order, (_, words) in enumerate(utterances(turns)):
        yield from [turn(order, guess, False) for guess in guesses(words)]
        if order % 3 == 0:
            revisions.append({"turn_order": order, "words": listed(words)})
            words = [(0, a, b) for _, a, b in words]
        yield from [turn(order, words, True)] * 2
    yield {"type": "SpeakerRevision", "revisions": revisions}
    yield {"type": "Termination"}


def pyannoteai(turns):
    edges = [(round(time, 3), kind, str(s)) for s, a, b in turns for time, kind in ((a, "start"), (b, "end"))]
    for index, (time, kind, speaker) in enumerate(sorted(edges)):
        change = {"type": f"diarization_speaker_{kind}", "data": {"timestamp": time, "speaker": speaker}}
        yield from [change] * (1 + (index % 7 == 0))
        yield {"type": "heartbeat", "data": {"last_predicted_timestamp": time}}


def livekit(turns, timed_words=True):
    """As the keyword arguments of its classes. Without word times, each word is a phrase of its own."""

    def event(kind, words):
        listed = [
            {"text": "so", "speaker_id": None if s is None else str(s), "start_time": a / 1000, "end_time": b / 1000}
            for s, a, b in words
        ]
        whole = {"language": "en", "text": "so", "speaker_id": None} if timed_words else {"language": "en"} | listed[0]
        return {"type": kind, "alternatives": [whole | {"words": listed if timed_words else [{"text": "so"}]}]}

    for _, words in utterances(turns):
        yield {"type": "start_of_speech", "alternatives": []}
        yield from [event("interim_transcript", guess) for guess in guesses(words) if guess]
        yield from [event("final_transcript", some) for some in ([words] if timed_words else [[w] for w in words])]


def soniox(turns):
    def tokens(words, final):
        return [
            {"text": "so", "start_ms": a, "end_ms": b, "is_final": final} | ({} if s is None else {"speaker": str(s)})
            for s, a, b in words
        ]

    for start, words in utterances(turns):
        reached = 1000 * (start + 10)
        yield {"tokens": tokens(guesses(words)[0], False), "final_audio_proc_ms": 1000 * start}
        ending = [{"text": "<end>", "is_final": True}, *tokens([(1, reached + 100, reached + 900)], False)]
        yield {"tokens": tokens(words, True) + ending, "final_audio_proc_ms": reached}
    yield {"tokens": [], "finished": True}
