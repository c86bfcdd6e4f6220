"""The ways in which other programs write a value back, made without the product's code."""

import base64
import html
import json
import re
from urllib.parse import quote, quote_plus


def b64(text):
    return base64.b64encode(text.encode()).decode()


def each_sign(template):
    def escape(text):
        return re.sub(r"[^\w\x80-\U0010ffff]", lambda sign: template.format(ord(sign[0])), text)

    return escape


ENCODINGS = {
    "as it is": str,
    "URL": lambda text: quote(text, safe=""),
    "URL, keeping slashes": quote,
    "URL, in small letters": each_sign("%{:02x}"),
    "URL, twice": lambda text: quote(quote(text, safe=""), safe=""),
    "form": quote_plus,
    "JSON": lambda text: json.dumps(text)[1:-1],
    "JSON, as PHP writes it": lambda text: json.dumps(text)[1:-1].replace("/", "\\/"),
    "JSON, as .NET writes it": each_sign("\\u{:04X}"),
    "JSON, twice": lambda text: json.dumps(json.dumps(text)[1:-1])[1:-1],
    "Python": lambda text: repr(text)[1:-1],
    "HTML": html.escape,
    "HTML, by number": each_sign("&#{};"),
    "HTML, by hex number": each_sign("&#x{:X};"),
    "HTML in JSON": lambda text: each_sign("\\u{:04x}")(html.escape(text)),
    "base64": b64,
    "base64 for URLs": lambda text: base64.urlsafe_b64encode(text.encode()).decode().rstrip("="),
    "base64 in a URL": lambda text: quote(b64(text), safe=""),
    "hex": lambda text: text.encode().hex(),
    "hex, in capitals": lambda text: text.encode().hex().upper(),
}
