"""`salvo evolve`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from salvo_gym.cli import options
from salvo_gym.files import check_writable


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
    check_writable(out, overwrite=overwrite)
    chosen = options.chosen_rules(rules, rule_options, [against])

    def report(generation: evolution.Generation) -> None:
        rates = f"best {generation.best:.1%}, mean {generation.mean:.1%} of {games:,} games"
        print(f"Generation {generation.number} of {generations}: {rates}", file=sys.stderr)

    evolved = evolution.evolve(
        against,
        rules=chosen,
        generations=generations,
        population=population,
        games=games,
        seed=seed,
        start=start,
        allow_pickle=allow_pickle,
        on_generation=report,
    )
    budget = {"generations": generations, "population": population, "games": games}
    evolved.brain.save(out, {"against": against, "rules": chosen.to_json(), "seed": seed, **budget})
    print(f"Saved {out}. On the validation games that chose it:\n{evolved.validation}")
    command = ["salvo", "evaluate", str(out), "--opponent", against]
    command += ["--rules", rules] if rules else []
    command += [word for option in rule_options or () for word in ("--option", option)]
    print(f"For fresh games: {shlex.join(command)}")
