"""League training: rounds against a pool that gains the agent's own copies and best responses."""

from dataclasses import replace
from pathlib import Path

from salvo_gym.agents.neural.checkpoint import load_agent, read_description, save_agent
from salvo_gym.training.running.folder import RunFolder
from salvo_gym.training.running.migration import BEST_RESPONSE_1
from salvo_gym.training.running.recipe import League, Recipe, load_recipe, recipe_from
from salvo_gym.training.running.trainer import RunOptions, Trained, check_runnable, run_recipe


def run_league(recipe: Recipe, league: League, out: Path, options: RunOptions) -> Trained:
    """Each round and each response is a run of its own, so a resume skips those that are done."""
    folder = RunFolder(out, recipe, resume=options.resume)
    check_runnable(recipe, options)  # Before the folder is made.
    options = replace(options, resume=True)
    rounds: list[Trained] = []
    responses: list[Trained] = []
    with folder:
        for number in range(1, league.rounds + 1):
            stage = _round_recipe(recipe, league, rounds, responses)
            rounds.append(run_recipe(stage, out / f"round-{number}", options))
            if number < league.rounds:
                stage = _response_recipe(recipe, league, rounds)
                responses.append(run_recipe(stage, out / f"response-{number}", options))
        cpu_seconds = sum(run.cpu_seconds for run in rounds + responses)
        _save_champion(recipe, rounds, cpu_seconds, folder.best)
    return replace(rounds[-1], checkpoint=folder.best, cpu_seconds=cpu_seconds)


def _round_recipe(
    recipe: Recipe, league: League, rounds: list[Trained], responses: list[Trained]
) -> Recipe:
    steps, minutes = -(-recipe.ppo.steps // league.rounds), recipe.ppo.minutes
    ppo = {"steps": steps, "minutes": minutes and minutes / league.rounds}
    stage = recipe.changed(league=None, ppo=ppo)
    if not rounds:
        return stage
    learned = [str(run.checkpoint) for run in rounds + responses]
    each = sum(recipe.opponents.values()) * league.share / (1 - league.share) / len(learned)
    return stage.changed(
        seed=_seed_after(recipe, len(learned)),
        start=str(rounds[-1].checkpoint),
        opponents=recipe.opponents | dict.fromkeys(learned, each),
        imitation={"steps": 0},
    )


def _response_recipe(recipe: Recipe, league: League, rounds: list[Trained]) -> Recipe:
    target = str(rounds[-1].checkpoint)
    if recipe.format == 1:
        response = recipe_from(BEST_RESPONSE_1, "The best response")
    else:
        response = load_recipe("best-response").changed(reward=recipe.reward)
    return response.changed(
        seed=_seed_after(recipe, 2 * len(rounds) - 1),
        rules=recipe.rules,
        options=recipe.options,
        start=target,
        opponents={target: 1.0},
        ppo={"steps": league.response_steps, "envs": recipe.ppo.envs},
        validation={"every": league.response_steps, "games": recipe.validation.games},
    )


def _seed_after(recipe: Recipe, runs: int) -> int:
    return (recipe.seed + 1000 * runs) % 2**32


def _save_champion(recipe: Recipe, rounds: list[Trained], cpu_seconds: float, path: Path) -> None:
    """The last round's weights, with the story of the whole league."""
    steps, curve = 0, []
    for run in rounds:
        story = read_description(run.checkpoint).training
        curve += [[steps + step, score] for step, score in story["validation_curve"]]
        steps += story["steps"]
    whole = {"steps": steps, "cpu_seconds": round(cpu_seconds), "validation_curve": curve}
    save_agent(
        load_agent(rounds[-1].checkpoint), path, story | whole | {"recipe": recipe.model_dump()}
    )
