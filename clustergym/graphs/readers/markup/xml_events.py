"""An XML file as a stream of elements with line numbers, without building its tree."""

from collections.abc import Iterator
from typing import NamedTuple
from xml.parsers import expat

from clustergym.core.errors import InputError
from clustergym.core.running.tasks import counted
from clustergym.graphs.readers.source import Source

_CHUNK = 2**16


class Event(NamedTuple):
    """An element's start, or its end, which also has the text. Tags have no namespace prefix."""

    tag: str
    closing: bool
    attributes: dict[str, str]
    line: int
    text: str = ""


def xml_events(source: Source, root: str) -> Iterator[Event]:
    parser = expat.ParserCreate()
    events: list[Event] = []
    opened: list[Event] = []
    text: list[str] = []

    def start(name: str, attributes: dict[str, str]) -> None:
        event = Event(name.rpartition(":")[2].lower(), False, attributes, parser.CurrentLineNumber)
        if not opened and event.tag != root:
            raise source.error(f"expected <{root}>, not <{name}>", event.line)
        opened.append(event)
        events.append(event)
        text.clear()

    def end(_: str) -> None:
        tag, _closing, attributes, line, _text = opened.pop()
        events.append(Event(tag, True, attributes, line, "".join(text).strip()))
        text.clear()

    def refuse_entity(*_: object) -> None:
        raise source.error("XML entity declarations are not accepted", parser.CurrentLineNumber)

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.EntityDeclHandler = text.append, refuse_entity
    # XML declares its own encoding, which only an explicit option overrides.
    document = source.data if source.options.encoding == "utf-8-sig" else source.text
    offsets = range(0, len(document) + 1, _CHUNK)
    for offset in counted(offsets, f"reading {source.name}", len(offsets)):
        try:
            parser.Parse(document[offset : offset + _CHUNK], offset + _CHUNK > len(document))
        except (expat.ExpatError, LookupError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            advice = "if its encoding is the cause, name it with encoding= (--encoding)"
            raise source.error(f"the XML is broken ({error}); {advice}", parser.CurrentLineNumber) from error
        yield from events
        events.clear()
