"""Comments in the formats that have fields on a line."""

import re

_COMMENT = re.compile(r";|#(?![A-Z/0]+[!?]$|N/A$)")  # but not a spreadsheet's #DIV/0!


def without_comment(fields: list[str]) -> list[str]:
    """A line's fields, up to any comment."""
    if fields:
        fields[0] = fields[0].lstrip("\ufeff")  # left inside by joining files
    if not any(fields) or _COMMENT.match(fields[0]):
        return []
    return next((fields[:index] for index, field in enumerate(fields) if field.startswith(";;")), fields)
