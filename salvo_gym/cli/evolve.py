"""`salvo evolve`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from salvo_gym.cli import options
from salvo_gym.files import check_distinct, check_writable
from salvo_gym.players.registry import files_of


def evolve(
    against: Annotated[str, typer.Option(metavar="AGENT", help="The agent to beat.")] = "hard",
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .json file for the brain.")] = Path(
        "brain.json"
    ),
    start: Annotated[
        Path | None, typer.Option("--from", metavar="FILE", help="Start from an earlier brain.")
    ] = None,
    rules: options.Preset = None,
    rule_options: options.RuleOptions = None,
    generations: Annotated[int, typer.Option(metavar="N", help="How many to breed.")] = 20,
    population: Annotated[int, typer.Option(metavar="N", help="Brains in a generation.")] = 24,
    games: Annotated[int, typer.Option(metavar="N", help="Games a brain, a generation.")] = 250,
    seed: options.Seed = 0,
    overwrite: options.Overwrite = False,
    allow_pickle: options.AllowPickle = False,
) -> None:
    """Find an agent's weak spot, by evolving a tiny brain that beats it.

    Example: salvo evolve --against hard --out brain.json
    """
    from salvo_gym.training import evolution  # It loads SciPy, which the other commands can skip.

    if out.suffix.lower() != ".json":
        raise ValueError(f"A brain's file name must end in .json, which {out} doesn't.")
    # Kept apart from `out`, so that a run that is cut short replaces no finished brain.
    unfinished = out.with_suffix(".unfinished.json")
    check_distinct(out, unfinished, inputs=files_of(against))
    check_writable(out, overwrite=overwrite)
    is_continued = start is not None and start.resolve() == unfinished.resolve()
    if unfinished.exists() and not (overwrite or is_continued):
        raise ValueError(f"An earlier run left {unfinished}. Go on with --from, or --overwrite it.")
    chosen = options.chosen_rules(rules, rule_options, [against])
    origin = {
        "against": against,
        "rules": chosen.to_json(),
        "seed": seed,
        "population": population,
        "games": games,
    }

    def keep(generation: evolution.Generation) -> None:
        assert generation.brain
        generation.brain.save(unfinished, origin | {"generations": generation.number})
        rates = f"best {generation.best:.1%}, mean {generation.mean:.1%} of {games:,} games"
        print(f"Generation {generation.number} of {generations}: {rates}", file=sys.stderr)

    try:
        evolved = evolution.evolve(
            against,
            rules=chosen,
            generations=generations,
            population=population,
            games=games,
            seed=seed,
            start=start,
            allow_pickle=allow_pickle,
            on_generation=keep,
        )
    except KeyboardInterrupt as interrupt:
        if unfinished.exists():
            interrupt.add_note(f"Go on from the best brain with --from {unfinished}")
        raise
    evolved.brain.save(out, origin | {"generations": generations})
    unfinished.unlink()
    print(f"Saved {out}. On the validation games that chose it:\n{evolved.validation}")
    command = ["salvo", "evaluate", str(out), "--opponent", against]
    if rules:
        command += ["--rules", rules]
    for option in rule_options or ():
        command += ["--option", option]
    if allow_pickle:
        command.append("--allow-pickle")
    print(f"For fresh games: {shlex.join(command)}")
