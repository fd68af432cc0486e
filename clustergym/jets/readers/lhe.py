"""Les Houches event files. They are read by line, since real headers are often not valid XML."""

import re
from collections.abc import Iterator

import numpy as np

from clustergym.core.errors import InputError
from clustergym.jets.events import check_size
from clustergym.jets.readers.text import Line, Record, bad_line, particle_id

_TAG = re.compile(r"\s*<(/?(?:event|header))(?:\s[^>]*)?>", re.IGNORECASE)
_MARK = re.compile(r"(<!--|-->|</?(?:event|header)(?:\s[^<>]*)?>)", re.IGNORECASE)
_CUT_TAG = re.compile(r"\s*<e(v(e(n(t(\s[^>]*)?)?)?)?)?", re.IGNORECASE)


def _tag(text: str) -> str | None:
    match = _TAG.match(text)
    return match[1].lower() if match else None


def _real(text: str) -> float:
    return float(text.lower().replace("d", "e"))  # Fortran's exponent


def _read_event(lines: Iterator[Line], place: str) -> Record:
    rows = ((number, text) for number, text in lines if not text.lstrip().startswith("#"))
    momenta, ids = [], []
    try:
        (number, text), expected = next(rows), "an event's 6 numbers"
        declared, _, weight, _, _, _ = text.split()[:6]
        count, per_event = int(declared), {"weight": _real(weight)}
        check_size(count, place)
        for index in range(count):
            (number, text), expected = next(rows), f"the 13 numbers of particle {index} of {count} in {place}"
            pdg_id, status, _, _, _, _, *momentum, _, _, _ = fields = text.split()[:13]
            if len(fields) < 13:
                raise ValueError(text)
            if int(status) == 1:
                momenta.append([_real(value) for value in momentum])
                ids.append(particle_id(pdg_id))
    except StopIteration:
        raise InputError(f"{place} is cut short: the file ends before its particles do") from None
    except InputError:
        raise
    except ValueError as error:
        raise bad_line(number, text, expected) from error
    for position, (number, text) in enumerate(rows):
        if _tag(text) == "event":
            break
        if "</event" in text.lower():
            return Record(np.array(momenta).reshape(-1, 4), {"pdg_id": ids}, per_event)
        if position == 0 and re.fullmatch(r"(\s*[-+.\deEdD]++){13}\s*", text):
            raise InputError(f"{place} has more particles than the {count} it declares, at line {number}")
    raise InputError(f"{place} is cut short: it has no </event>")


def _body(lines: Iterator[Line]) -> Iterator[Line]:
    """What is outside the header and comments, with each tag of an event as a line of its own."""
    closer, opened = None, 0
    for number, text in lines:
        if ("<" not in text and ">" not in text) or (closer is None and text.startswith("#")):
            if closer is None:
                yield number, text
            continue
        for piece in _MARK.split(text):
            mark = _tag(piece) or piece
            if closer is not None:
                closer = None if mark == closer else closer
            elif mark == "<!--" or (mark == "header" and not piece.endswith("/>")):
                closer, opened = "/header" if mark == "header" else "-->", number
            elif piece.strip():
                yield number, piece
    if closer is not None:
        what = "comment" if closer == "-->" else "header"
        raise InputError(f"it is cut short: the {what} that starts on line {opened} has no end")


def read_lhe(lines: Iterator[Line]) -> Iterator[Record]:
    """The outgoing particles of each event."""
    count, lines = 0, _body(lines)
    for number, text in lines:
        tag = _tag(text)
        if tag == "event":
            yield _read_event(lines, f"event {count} (line {number})")
            count += 1
        elif tag == "/event" or _CUT_TAG.fullmatch(text):
            raise bad_line(number, text, "<event>")
