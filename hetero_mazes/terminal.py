"""Text that neither steers a terminal nor fails on its encoding."""

import codecs
import io
import re
import sys

# Control codes, the marks that reverse the direction of text, and a path's undecodable bytes.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LOOKALIKES = str.maketrans("–−×", "--x")


def printable(text: object) -> str:
    r"""A user's text on one line, with control characters spelt out, as in `\x1b`."""
    line = re.sub("[\t\r\n]", " ", str(text))
    return _UNSAFE.sub(lambda found: _escaped(found.group()), line)


def tolerate_encoding() -> None:
    """Make `print` substitute for a character that the output's encoding lacks, and not raise."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # any other holds text, and encodes nothing
        codecs.register_error(__name__, _substitute)
        sys.stdout.reconfigure(errors=__name__)


def _substitute(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    return _escaped(error.object[error.start : error.end].translate(_LOOKALIKES)), error.end


def _escaped(text: str) -> str:
    return text.encode("unicode_escape").decode()
