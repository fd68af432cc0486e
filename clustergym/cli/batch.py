"""`clustergym batch`."""

import contextlib
import io
import itertools
import json
import os
import re
import shlex
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from clustergym.cli import options
from clustergym.cli.commands import commands
from clustergym.core.errors import InputError
from clustergym.core.running.tasks import Task

_OUTPUTS = "output", "plot", "plots", "draw", "summary"
_INPUTS = "file", "start", "agent", "sample"
_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def _commands(template: str, files: list[Path], varied: list[str]) -> list[list[str]]:
    """Values are put in after the template is split, so each stays within its argument."""
    axes = [[{"file": str(file.absolute()), "stem": file.stem} for file in files]] if files else []
    for pair in varied:
        name, equals, values = pair.partition("=")
        if not equals:
            raise InputError(f"expected NAME=VALUE,VALUE,..., got {pair!r}")
        axes.append([{name: value} for value in values.split(",")])
    words, names = shlex.split(template), set(_PLACEHOLDER.findall(template))
    if missing := names.difference(*(axis[0] for axis in axes)):
        raise InputError(f"the command has {{{min(missing)}}}, but it was given no values")
    if unused := [next(iter(axis[0])) for axis in axes if names.isdisjoint(axis[0])]:
        raise InputError(f"the command does not use {{{unused[0]}}}")
    return [_filled(words, ChainMap(*choice)) for choice in itertools.product(*axes)]


def _filled(words: list[str], values: Mapping[str, str]) -> list[str]:
    return [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in words]


def _parsed(words: list[str]) -> tuple[Any, Any]:
    group: Any = typer.main.get_command(commands)
    if not words or words[0] not in group.commands:
        raise InputError(f"the command must start with one of {', '.join(sorted(group.commands))}")
    command, rest = group.commands[words[0]], words[1:]
    if rest and rest[0] in getattr(command, "commands", ()):
        command, rest = command.commands[rest[0]], rest[1:]
    # A run that a dead worker left half done starts over, so that its result does not depend on the crash.
    restart = ["--restart"] if words[0] == "train" else []
    return command, command.make_context(words[0], [*rest, *restart, "--json"])


def _run(job: tuple[list[str], Path]) -> dict[str, Any]:
    words, folder = job
    os.environ["OMP_NUM_THREADS"] = "1"  # a job has one core, and torch's sums depend on the count
    try:
        with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
            command, context = _parsed(words)
            command.invoke(context)
    except options.USER_ERRORS as error:
        return {"command": shlex.join(words), "error": str(error)}
    return {"command": shlex.join(words), "result": json.loads(printed.getvalue())}


def batch(
    template: Annotated[
        str, typer.Argument(help="A clustergym command with {file}, {stem} or other {names}.")
    ],
    files: Annotated[list[Path] | None, typer.Argument(help="The values of {file}.")] = None,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="NAME=A,B,...", help="The values of {NAME}; may be repeated.")
    ] = None,
    n_jobs: Annotated[int, typer.Option(help="How many to run at once, or -1 for every core.")] = -1,
    address: options.Address = None,
    as_json: options.Json = False,
) -> None:
    """Run a command for every file and every combination of values, on local cores or a Ray cluster.

    Example: clustergym batch "cluster {file} --seed {seed} -o out/{stem}-{seed}.csv" *.mtx --vary seed=0,1
    """
    from clustergym.core.running.jobs import run_jobs, worker_count

    lines = _commands(template, files or [], vary or [])
    given = [_parsed(words)[1].params for words in lines]  # finds a mistyped command before any work
    outputs = [Path(each[name]).resolve() for each in given for name in _OUTPUTS if each.get(name)]
    outputs += [Path.cwd() / "agent.safetensors" for each in given if "algo" in each and not each["output"]]
    if len(set(outputs)) < len(outputs):
        raise InputError("several jobs would write one file: put {stem} and each varied {name} in its name")
    inputs = [Path(each[name]) for each in given for name in _INPUTS if each.get(name)]
    for output in outputs:
        options.refuse_overwriting([*(files or []), *set(inputs)], output)
    jobs, results = [(words, Path.cwd()) for words in lines], []
    workers = min(worker_count(n_jobs, address), len(jobs))
    with Task(f"running {len(jobs):,} jobs", len(jobs)) as task:
        for done in run_jobs(_run, jobs, workers, processes=True, address=address):
            results.append(done)
            task.advance(1)
            if not as_json:
                print(f"{done['command']}\n  {done.get('error') or json.dumps(done['result'])}", flush=True)
    if as_json:
        print(json.dumps(results))
    if failed := sum("error" in done for done in results):
        raise InputError(f"{failed} of {len(results)} jobs failed")
