"""Searches text and files for a secret, without using the product's own masking."""

import re
import zlib
from contextlib import suppress

from tests.privacy.echoes import ENCODINGS, b64

ZLIB_START = re.compile(rb"\x78[\x01\x5e\x9c\xda]")


def spellings(secret):
    found = {name: encode(secret) for name, encode in ENCODINGS.items()}
    for offset in range(3):
        # The groups of four characters that depend on the secret alone.
        whole = b64("-" * offset + secret)
        found[f"base64 at {offset}"] = whole[4 if offset else 0 : (offset + len(secret)) // 3 * 4]
    # A few characters would turn up in any ciphertext by chance.
    return {text: name for name, text in reversed(found.items()) if len(text) >= 7}


def readable(content):
    """The bytes, and whatever is compressed inside them, as RQ's jobs are."""
    content = content.encode() if isinstance(content, str) else content
    pieces = [content]
    for start in ZLIB_START.finditer(content):
        with suppress(zlib.error):
            pieces.append(zlib.decompressobj().decompress(memoryview(content)[start.start() :]))
    return b"\n".join(pieces)


def leaks(secrets, content):
    """A line for each of the named `secrets` in `content`, with its encoding and surroundings."""
    content, found = readable(content), []
    for name, secret in secrets.items():
        for spelling, encoding in spellings(secret).items():
            pattern = re.escape(spelling.encode())
            if spelling.isdigit():  # It could be part of a time or an id.
                pattern = rb"(?:(?<![0-9a-f.])|(?<=%..))" + pattern + rb"(?![0-9a-f])"
            if spelling.encode() in content and (at := re.search(pattern, content)):
                around = content[max(at.start() - 120, 0) : at.end() + 40]
                found.append(f"{name} ({encoding}): {around!r}")
    return found
