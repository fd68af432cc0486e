"""Every case of cases/files.json."""

import json
import re

import pytest

from clustergym.core.errors import InputError
from clustergym.graphs import read_graph
from clustergym.jets import read_events
from tests.conftest import CASES_FOLDER

CASES = json.loads((CASES_FOLDER / "files.json").read_text())["cases"]
#: The files that get a question, and the answer that it asks for. Every other is read at once.
ANSWERS = {
    "edge_id_user_ids.csv": {"source": "user_id", "target": "friend_id"},
    "id_first_names.csv": {"source": "person", "target": "friend"},
    "start_end_times.csv": {"source": "person", "target": "friend"},
    "rating.csv": {"bipartite": True},
    "snap_temporal.txt": {"weight": None},
    "contacts_with_time.edges": {"weight": None},
    "count_line_first.txt": {"header": True},
    "biogrid_export.tab3.txt": {"source": 3, "target": 4},
    "matrix_two_mode.csv": {"bipartite": True},
    "evcol_jet_id.csv": {"event_column": "jet_id"},
    "mev_massonly.csv": {"unit": "GeV"},
    "energy_unknown.csv": {"energy_column": "Etot"},
    "blank_sep.dat": {"event_column": "blank"},
}


def facts(reader, path, options):
    if reader == "read_graph":
        graph = read_graph(path, **options)
        weights = graph.edges()[2]
        return {
            "nodes": graph.n_nodes,
            "edges": (weights > 0).sum(),
            "weight": weights.sum(),
            "first_node": graph.nodes[0],
        }
    events = read_events(path, **options)
    px, _, _, energy = events.momenta.sum(axis=0)
    weight = sum(events.per_event.get("weight", []))
    return {
        "events": len(events),
        "particles": len(events.momenta),
        "px": px,
        "energy": energy,
        "weight": weight,
    }


@pytest.mark.filterwarnings("ignore:.*is ignored")
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_case(case):
    reader, path, options = case["reader"], CASES_FOLDER / "files" / case["file"], case["options"]
    if case["right"] == "error":
        with pytest.raises(InputError, match=re.escape(case["file"])):
            facts(reader, path, options)
        return
    if case["ambiguous"] and (answer := ANSWERS.get(case["file"])):
        with pytest.raises(InputError, match=".*".join(f"{name}=" for name in answer)):
            facts(reader, path, options)
        options = options | answer
    found = facts(reader, path, options)
    for name, right in case["right"].items():
        assert found[name] == (right if isinstance(right, str) else pytest.approx(right, rel=1e-3)), name
