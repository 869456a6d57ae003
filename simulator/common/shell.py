"""Arguments in the commands that messages suggest."""

import os
import re
import shlex


def quoted(argument: object) -> str:
    """In double quotes where it needs any, since Windows' cmd knows no single ones."""
    text = str(argument)
    if re.fullmatch(r"[\w./:=-]+", text):
        return text
    is_expanded = os.name != "nt" and re.search(r'[$`"!]|\\(?:\\|$)', text)
    return shlex.quote(text) if is_expanded else f'"{text}"'
