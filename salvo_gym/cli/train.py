"""`salvo train`."""

from pathlib import Path
from typing import Annotated

import typer

from salvo_gym.cli.options import Ray, RuleOptions, parse_options


def train(
    level: Annotated[str | None, typer.Option(help="Train against easy, medium or hard.")] = None,
    all_levels: Annotated[
        bool, typer.Option("--all", help="The curriculum: easy, medium, then hard.")
    ] = False,
    recipe: Annotated[
        str | None, typer.Option(help="A TOML file, or a name such as sprint.")
    ] = None,
    start: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="CHECKPOINT", help="Start from these weights, or 'scratch'."
        ),
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A run of about a minute.")] = False,
    steps: Annotated[
        int | None, typer.Option(help="Environment steps, instead of the recipe's.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(help="CPU minutes, instead of the recipe's steps.")
    ] = None,
    rules: Annotated[
        str | None, typer.Option(metavar="PRESET", help="A preset, instead of the recipe's rules.")
    ] = None,
    rule_options: RuleOptions = None,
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
    workers: Annotated[
        int,
        typer.Option(metavar="N", help="Processes: for a seed each, or sharing one self-play run."),
    ] = 1,
    ray: Ray = None,
) -> None:
    """Train a PPO agent.

    Example: salvo train --recipe sprint
    """
    # torch takes seconds to load, and the other commands may not need it.
    from salvo_gym.training.running.plan import Request, plan
    from salvo_gym.training.running.run import run
    from salvo_gym.training.running.trainer import RunOptions
    from salvo_gym.training.self_play.workers import follow_if_launched

    if follow_if_launched(workers):
        return
    request = Request(
        level=level,
        all_levels=all_levels,
        recipe=recipe,
        start=start,
        quick=quick,
        steps=steps,
        seeds=tuple(seeds or ()),
        out=out,
        resume=resume,
        rules=rules,
        options=parse_options(rule_options),
        minutes=minutes,
    )
    options = RunOptions(
        resume=resume,
        device=device,
        threads=threads,
        workers=workers,
        tensorboard=tensorboard,
        progress=True,
    )
    curricula = plan(request)
    first_folders = [curriculum[0].folder for curriculum in curricula]
    if resume and not any(folder.exists() for folder in first_folders):
        typer.echo(f"There is no run in {first_folders[0]} yet, so one starts.", err=True)
    try:
        for trained in run(curricula, options, ray=ray):
            print(trained)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note("Repeat the command with --resume to continue.")
        raise
