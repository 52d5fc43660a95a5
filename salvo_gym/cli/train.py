"""`salvo train`."""

from pathlib import Path
from typing import Annotated

import typer

from salvo_gym.cli.options import Ray, Workers


def train(
    level: Annotated[str | None, typer.Option(help="Train against easy, medium or hard.")] = None,
    all_levels: Annotated[
        bool, typer.Option("--all", help="The curriculum: easy, medium, then hard.")
    ] = False,
    recipe: Annotated[
        str | None, typer.Option(help="A TOML file, or a name such as ppo-league.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="CHECKPOINT", help="Start from these weights, or 'scratch'."
        ),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A run of about two minutes.")] = False,
    steps: Annotated[
        int | None, typer.Option(help="Environment steps, instead of the recipe's.")
    ] = None,
    seeds: Annotated[
        list[int] | None, typer.Option("--seed", help="Repeat it for one run for each seed.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The run's folder; by default under runs/.")
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue the run in that folder.")
    ] = False,
    device: Annotated[str, typer.Option(help="cpu, cuda, another torch device, or auto.")] = "cpu",
    threads: Annotated[int, typer.Option(help="Threads for torch.")] = 1,
    tensorboard: Annotated[
        bool, typer.Option("--tensorboard", help="Also log for TensorBoard.")
    ] = False,
    workers: Workers = 1,
    ray: Ray = None,
) -> None:
    """Train a PPO agent.

    Example: salvo train --level easy --quick
    """
    # torch takes seconds to load, and the other commands may not need it.
    from salvo_gym.training.curriculum import run_curricula
    from salvo_gym.training.plan import Request, plan
    from salvo_gym.training.trainer import RunOptions

    request = Request(
        level, all_levels, recipe, start, quick, steps, tuple(seeds or ()), out, resume
    )
    options = RunOptions(resume, device, threads, tensorboard, progress=workers == 1 and not ray)
    curricula = plan(request)
    if resume and not any(folder.exists() for stages in curricula for _, folder in stages):
        typer.echo(f"There is no run in {curricula[0][0][1]} yet, so one starts.", err=True)
    try:
        for results in run_curricula(curricula, options, workers=workers, ray=ray):
            for trained in results:
                print(trained)
    except KeyboardInterrupt:
        typer.echo("Stopped. Repeat the command with --resume to continue.", err=True)
        raise
