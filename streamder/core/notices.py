"""Input that was scored, but that its sender should hear about."""

MANY_TOUCHING = 10


def turn_notices(side: str, turns: int, empty: int, cut: int, touching: int = 0) -> tuple[str, ...]:
    """`touching` counts reference turns under a collar that begin where the same speaker's last one ends."""
    notices = []
    if empty:
        notices.append(f"{side}: {counted(empty, 'empty turn')} dropped")
    if cut:
        notices.append(f"{side}: {counted(cut, 'turn')} starting before 0 cut at 0")
    if touching >= MANY_TOUCHING and 2 * touching >= turns:
        notices.append(
            f"{side}: {touching} of {turns} turns touch the speaker's previous one, and each gets its own "
            "collars; join fragments into whole turns"
        )
    return tuple(notices)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
