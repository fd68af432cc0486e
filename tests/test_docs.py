"""The manual's code runs, the names in its prose exist, and its links lead somewhere."""

import doctest
import functools
import importlib
import pkgutil
import re
import runpy
import shutil
import tarfile
import textwrap
import threading
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import awkward
import networkx as nx
import pyarrow as pa
import pyhepmc
import pytest
import scipy.io
import uproot
from markdown.extensions.toc import slugify
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from clustergym import capsnets
from clustergym.core.files import cache_folder
from clustergym.jets import sample_events

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
FENCE = re.compile(r"^ *```(?P<language>\w*)[^\n]*\n(?P<body>.*?)^ *```", re.MULTILINE | re.DOTALL)
PYTHON = ("python", "py", "python3")
MOST_STEPS, MOST_EVENTS = 1000, 15


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.relative_to(ROOT).as_posix())


def blocks(page):
    """Each fenced block's language and text, padded so that a traceback gives the page's line numbers."""
    text = page.read_text("utf-8")
    return [
        (block["language"], "\n" * text.count("\n", 0, block.start("body")) + textwrap.dedent(block["body"]))
        for block in FENCE.finditer(text)
    ]


def prose(page):
    return FENCE.sub("", page.read_text("utf-8"))


@pytest.fixture(scope="module")
def named_files(tmp_path_factory):
    """A folder with a small file for each name that the manual's code reads."""
    folder = tmp_path_factory.mktemp("named")
    rows = "".join(f"{a},{b},{weight}\n" for a, b, weight in nx.les_miserables_graph().edges(data="weight"))
    (folder / "edges.csv").write_text(f"source,target,weight\n{rows}", "utf-8")
    (folder / "papers.csv").write_text(f"citing,cited,score\n{rows}", "utf-8")
    shutil.copy(ROOT / "tests/stored/agent-v1.safetensors", folder / "agent.safetensors")

    events = sample_events("zprime")[:3]
    with uproot.recreate(folder / "zprime_tt.root") as file:
        names = ("px", "py", "pz", "energy")
        momenta = awkward.unflatten(events.momenta, events.counts)
        file["tree"] = {f"part_{name}": momenta[..., i] for i, name in enumerate(names)}
    with pyhepmc.open(folder / "events.hepmc", "w") as file:
        for momenta in events:
            event = pyhepmc.GenEvent()
            for momentum in momenta:
                event.add_particle(pyhepmc.GenParticle(momentum, 211, 1))
            file.write(event)
    with pa.output_stream(folder / "huge.hepmc.zst") as file:
        file.write((folder / "events.hepmc").read_bytes())
    return folder


@pytest.fixture(scope="module")
def mirror(tmp_path_factory):
    """The address of a local stand-in for SuiteSparse, where every graph is the karate club."""
    folder = tmp_path_factory.mktemp("mirror")
    scipy.io.mmwrite(folder / "karate.mtx", nx.to_scipy_sparse_array(nx.karate_club_graph(), weight=None))
    with tarfile.open(folder / "karate.tar.gz", "w:gz") as archive:
        archive.add(folder / "karate.mtx", "karate/karate.mtx")

    class Handler(SimpleHTTPRequestHandler):
        def translate_path(self, path):
            return str(folder / "karate.tar.gz")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def capped(function, keyword, most):
    """`function`, with its second argument held to `most`."""

    @functools.wraps(function)
    def call(first, *rest, **options):
        asked = rest[0] if rest else options.pop(keyword)
        return function(first, min(asked, most), *rest[1:], **options)

    return call


@pytest.fixture
def scratch(named_files, mirror, tmp_path, monkeypatch):
    """A reader's folder, in which training and simulation are cut short."""
    monkeypatch.chdir(shutil.copytree(named_files, tmp_path / "work"))
    # The stand-in datasets must stay out of the real cache, but its kernels are worth sharing.
    kernels = cache_folder() / "kernels"
    kernels.mkdir(parents=True, exist_ok=True)
    (tmp_path / "kernels").symlink_to(kernels.resolve())
    monkeypatch.setenv("CLUSTERGYM_CACHE", str(tmp_path))
    monkeypatch.setenv("CLUSTERGYM_DATASET_URL", mirror)
    monkeypatch.setenv("no_proxy", "*")
    for algorithm in OffPolicyAlgorithm, OnPolicyAlgorithm:
        monkeypatch.setattr(algorithm, "learn", capped(algorithm.learn, "total_timesteps", MOST_STEPS))
    monkeypatch.setattr(capsnets, "simulate", capped(capsnets.simulate, "count", MOST_EVENTS))


@each([page for page in PAGES if any(language in PYTHON for language, _ in blocks(page))])
def test_python_blocks_run(page, scratch, capsys):
    """A page's blocks share their variables. An `output` block is what the one before it prints."""
    variables = {"__name__": "__main__"}
    for language, text in blocks(page):
        if language in PYTHON:
            capsys.readouterr()
            exec(compile(text, str(page), "exec"), variables)
        elif language == "output":
            assert capsys.readouterr().out.split() == text.split()


@pytest.mark.parametrize("name", ["core.errors", "graphs.datasets", "graphs.graph"])
def test_docstring_examples_run(name, scratch):
    failed, attempted = doctest.testmod(importlib.import_module(f"clustergym.{name}"), verbose=False)
    assert attempted > failed == 0


@each(PAGES)
def test_names_in_the_prose_import(page):
    for name in sorted(set(re.findall(r"\bclustergym(?:\.[A-Za-z_]\w*)+", prose(page)))):
        pkgutil.resolve_name(name)


def leads_somewhere(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not (anchor and target.is_file() and target.suffix == ".md"):
        return target.exists()
    return anchor in [slugify(title, "-") for title in re.findall(r"^#+ (.*)", prose(target), re.MULTILINE)]


@each([*PAGES, ROOT / "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_env_pages_are_their_docstrings():
    pages = runpy.run_path(str(ROOT / "docs/write_env_pages.py"))["pages"]()
    assert {path: path.read_text("utf-8") for path in ROOT.glob("docs/envs/*")} == pages
