"""`clustergym train`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from clustergym.cli import options
from clustergym.cli.reading import EVENTS, GRAPHS, reads
from clustergym.core.errors import InputError


@reads(GRAPHS | EVENTS)
def train(
    env_id: Annotated[str, typer.Argument(help="The env to train on.")] = "LouvainCluster-v0",
    files: Annotated[
        list[Path] | None, typer.Argument(help="Graphs or events to train on; by default the env's own.")
    ] = None,
    algo: Annotated[
        str | None,
        typer.Option(
            help="dqn (the default), sb3-dqn, masked-dqn or maskable-ppo. "
            "LouvainModularity-v0 also has evolution, its default."
        ),
    ] = None,
    steps: Annotated[int | None, typer.Option(help="How long to train; by default the tuned length.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The agent's file; by default agent.safetensors.")
    ] = None,
    seed: options.Seed = 0,
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="A setting, such as gamma=0.5.")
    ] = None,
    env: options.EnvOptions = None,
    tensorboard: Annotated[Path | None, typer.Option(help="A folder for TensorBoard logs.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the learning curve to this file.")] = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Discard an unfinished run's checkpoint.")
    ] = False,
    as_json: options.Json = False,
    *,
    reading: dict[str, Any],
) -> None:
    """Train an agent. After Ctrl-C or a crash, the same command resumes.

    Example: clustergym train LouvainCluster-v0 --algo sb3-dqn --output agent.safetensors
    """
    from clustergym.agents import training
    from clustergym.agents.training.plots import plot_learning_curve
    from clustergym.core.figures import check_figure_path, saved_figure
    from clustergym.core.running.interrupt import stop_on_interrupt

    is_named, output = output is not None, output or Path("agent.safetensors")
    if not is_named and output.exists():
        raise InputError(f"{output} exists; name a file with --output, or that one to replace it")
    options.refuse_overwriting(files or [], output, plot, training.checkpoint_path(output))
    check_figure_path(plot)
    chosen = options.named_values(settings), options.named_values(env)
    run = training.Run(env_id, algo, steps, seed, *chosen, tuple(files or ()), reading)
    checkpoint = training.checkpoint_path(output)
    if restart:
        checkpoint.unlink(missing_ok=True)
    if checkpoint.exists():
        typer.echo(f"found the checkpoint {checkpoint}", err=True)
    with stop_on_interrupt() as stop:
        agent = training.train(run, output, tensorboard_log=tensorboard, stop=stop)
    if agent is None:
        typer.echo(f"stopped; the same command resumes from {checkpoint}", err=True)
        raise typer.Exit(130)
    if plot:
        with saved_figure(plot) as figure:
            plot_learning_curve(agent, figure.subplots())
    print(
        json.dumps({"output": str(output), "env_id": env_id} | agent.origin) if as_json else f"saved {output}"
    )
