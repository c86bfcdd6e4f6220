"""A parameter's `pattern`, matched under a time limit."""

import math
import re

from marshmallow import ValidationError

MATCH_SECONDS = 0.02
LONGEST_PATTERN = 1000
MOST_REPEATS = 20_000


class Pattern:
    """Matches the whole value, unless the pattern has its own `^` or `$`."""

    def __init__(self, source: str) -> None:
        import regex

        # Compiling unrolls counted repeats, and has no time limit.
        groups = [int(count) or 1 for count in re.findall(r"[)}]\s*\{(\d+)", source)]
        others = [int(count) for count in re.findall(r"(?<![)}])\{(\d+)", source)]
        if len(source) > LONGEST_PATTERN or math.prod(groups) * max([1, *others]) > MOST_REPEATS:
            raise ValidationError("This pattern is too large. Use `min` and `max` for a length.")
        self.source = source if source[:1] == "^" or source[-1:] == "$" else f"^(?:{source})$"
        try:
            self._compiled = regex.compile(self.source)
        except (regex.error, ValueError, RecursionError) as error:
            raise ValidationError(f"This is not a regular expression: {error}.") from None

    def __call__(self, text: str) -> None:
        try:
            matches = self._compiled.search(text, timeout=MATCH_SECONDS) is not None
        except TimeoutError:
            matches = False
        if not matches:
            raise ValidationError(f"does not have the form {self.source}. Ask the caller again.")
