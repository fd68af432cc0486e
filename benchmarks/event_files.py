"""Events written in each format that `read_events` reads, as input for benchmarks."""

from pathlib import Path

from clustergym.jets import Events, write_events

#: Per ending: the file's opening, an event's opening, a particle's row, an event's close, the file's close.
_TEXT = {
    ".csv": ("event,px,py,pz,E\n", "", "{index},%.9g,%.9g,%.9g,%.9g\n", "", ""),
    ".dat": ("", "", "%.9g %.9g %.9g %.9g\n", "#END\n", ""),
    ".hepmc": (
        "HepMC::Version 3\n",
        "E {index} 0 {count}\n",
        "P 1 0 22 %.16e %.16e %.16e %.16e 0 1\n",
        "",
        "",
    ),
    ".lhe": (
        '<LesHouchesEvents version="1.0">\n',
        "<event>\n{count} 1 1.0 100 0.01 0.1\n",
        "22 1 0 0 0 0 %.10e %.10e %.10e %.10e 0 0 9\n",
        "</event>\n",
        "</LesHouchesEvents>\n",
    ),
}


def write_event_file(events: Events, path: Path) -> None:
    if path.suffix in _TEXT:
        opening, before, row, after, close = _TEXT[path.suffix]
        with path.open("w") as file:
            file.write(opening)
            for index, event in enumerate(events):
                template = before.format(index=index, count=len(event)) + row.format(index=index) * len(event)
                file.write(template % tuple(event.ravel().tolist()) + after)
            file.write(close)
    elif path.suffix in (".root", ".h5"):
        from tests.jets.test_binary_files import write_root, write_top_tagging

        (write_root if path.suffix == ".root" else write_top_tagging)(path, events)
    else:
        write_events(events, path)
