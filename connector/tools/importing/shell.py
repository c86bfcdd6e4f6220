"""Splits pasted command lines into words. Nothing is expanded or run."""

import re

from connector.tools.importing.draft import not_imported

PIECE = re.compile(
    r"""(?P<joined>[\\`][ \t]*\n)
    | (?P<end>\n(?![ \t\xa0]*-)|;(?=\s|\Z)|&&)
    | (?P<space>\s)
    | \$'(?P<escaped>(?:[^'\\]|\\.)*+)'
    | '(?P<single>[^']*+)'
    | "(?P<double>(?:[^"\\]|\\.)*+)"
    | \\(?P<quoted>.)
    | (?P<plain>[^'"])""",
    re.VERBOSE | re.DOTALL,
)
# At the start of a word: a comment, a pipe or a redirection, or a `\` whose line break was lost.
IGNORED = re.compile(r"(?:#|\||\d?>|&(?=\s|\Z))[^\n]*|\\(?=[ \t])")
ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|[0-7]{1,3}|.)", re.DOTALL)
LETTER_ESCAPES = {"n": "\n", "r": "\r", "t": "\t", "'": "'", '"': '"', "\\": "\\"}
IN_DOUBLE_QUOTES = re.compile(r'\\(["\\$`])|\\\n')
FOR_CMD = re.compile(r'(?:^|\s)\^"|\s\^[ \t]*\n')
CMD_PIECE = re.compile(r'\^\n\n|\^[ \t]*\n|\^.|"(?:[^"\\]|\\.)*+"', re.DOTALL)


def split_commands(text: str) -> list[list[str]]:
    """Reads the quoting of a Unix shell, or that of Windows' cmd as browsers write it."""
    if not re.search("['\"]", text):  # A blog or a word processor has curled the quotes.
        text = re.sub("[“”]", '"', re.sub("[‘’]", "'", text))
    if FOR_CMD.search(text.partition("'")[0]):
        text = CMD_PIECE.sub(_without_caret, text)
    commands: list[list[str]] = [[]]
    word: list[str] | None = None
    position, text = 0, f"{text}\n"
    while position < len(text):
        if word is None and (ignored := IGNORED.match(text, position)):
            position = ignored.end()
            continue
        if not (piece := PIECE.match(text, position)):
            raise not_imported("A quote in the curl line is not closed. Copy the whole line again.")
        position, kind = piece.end(), str(piece.lastgroup)
        if kind in ("end", "space") or (kind == "joined" and position == len(text)):
            if word is not None:
                commands[-1].append("".join(word))
            word = None
            if kind == "end":
                commands.append([])
        elif kind != "joined":
            word = word or []
            word.append(_unquoted(kind, piece[kind]))
    return [words for words in commands if words]


def _without_caret(piece: re.Match[str]) -> str:
    text = piece[0]
    if text.startswith('"'):
        return text
    return "\n" if text == "^\n\n" else "" if text.endswith("\n") else text[1]


def _unquoted(kind: str, text: str) -> str:
    if kind == "double":
        return IN_DOUBLE_QUOTES.sub(r"\1", text)
    if kind != "escaped":
        return text
    # Browsers write a character beyond 16 bits as two escapes, which this joins.
    halves = ESCAPE.sub(_unescaped, text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _unescaped(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "xu" and len(code) > 1:
        return chr(int(code[1:], 16))
    return chr(int(code, 8)) if code[0] in "01234567" else LETTER_ESCAPES.get(code, escape[0])
