"""Measures shipped agents, and rewrites the measured half of their cards.

python -m benchmarks.cards ppo-hard [NAME ...]
"""

import sys
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from salvo_gym import Game, Rules, make_agent
from salvo_gym.agents.neural.agent import DuelPPOAgent
from salvo_gym.agents.neural.checkpoint import load_agent, read_description
from salvo_gym.arena import evaluate
from salvo_gym.engine.seeds import game_seeds
from salvo_gym.files import write_text
from salvo_gym.players.stored import WEIGHTS

CHECKPOINTS = Path(__file__).parents[1] / "checkpoints"
MARKER = "<!-- Written by benchmarks/cards.py from here on. -->"
DUELS = 4000
SOLO_GAMES = 20_000
WATCHED_GAMES = 200  # Those in which its forecasts of winning are checked.

# The first is the one that its forecasts are checked against.
OPPONENTS = {
    "ppo-easy": ["easy"],
    "ppo-medium": ["medium"],
    "ppo-hard": [
        "hard",
        "salvo_gym.training.sparring:coast_guard",
        "salvo_gym.training.sparring:drifter",
    ],
    "ppo-league": [
        "hard",
        "salvo_gym.training.sparring:coast_guard",
        "salvo_gym.training.sparring:drifter",
    ],
    "ppo-classic": ["hard"],
}


# Boards that `ppo-hard` never trained on, as options on top of `salvo`.
OTHER_BOARDS = [
    {"rows": 6, "cols": 6, "fleet": (3, 2, 2)},
    {"rows": 8, "cols": 8},
    {"rows": 12, "cols": 12},
    {"rows": 9, "cols": 14},
    {"rows": 14, "cols": 14, "fleet": (6, 5, 4, 4, 3, 3, 2)},
]


def other_boards(name: str) -> list[str]:
    lines = [
        f"\nThe same weights against `hard` on boards that they never saw, {DUELS} games each:\n",
        "| Board | Fleet | Win rate | 95% interval |\n|---|---|--:|--:|",
    ]
    for options in OTHER_BOARDS:
        rules = Rules.of(**options)
        found = evaluate(name, "hard", rules=rules, games=DUELS)
        low, high = found.win_rate_ci95
        board = f"{rules.rows}x{rules.cols} | {', '.join(map(str, rules.fleet))}"
        lines.append(f"| {board} | {found.win_rate:.1%} | {low:.1%} to {high:.1%} |")
    return lines


def results(name: str) -> list[str]:
    rules = "classic" if name == "ppo-classic" else "salvo"
    lines = [
        f"`salvo evaluate {name} --rules {rules} --opponent OPPONENT --games {DUELS}`:\n",
        "| Opponent | Games | Wins | Win rate | 95% interval | Illegal actions |",
        "|---|--:|--:|--:|--:|--:|",
    ]
    for opponent in OPPONENTS[name]:
        found = evaluate(name, opponent, rules=rules, games=DUELS)
        low, high = found.win_rate_ci95
        figures = f"{found.wins} | {found.win_rate:.1%} | {low:.1%} to {high:.1%}"
        lines.append(f"| `{opponent}` | {DUELS} | {figures} | {found.illegal_actions} |")
    if name == "ppo-classic":
        found = evaluate(name, solo=True, games=SOLO_GAMES)
        lines.append(
            f"\n`salvo evaluate {name} --solo --games {SOLO_GAMES}`: "
            f"{found.mean_turns:.2f} ± {found.mean_turns_se:.2f} shots (standard error)."
        )
    if name == "ppo-hard":
        found = evaluate(name, solo=True, rules=rules, games=DUELS)
        lines.append(
            f"\n`salvo evaluate {name} --solo --rules {rules} --games {DUELS}`: "
            f"{found.mean_turns:.2f} ± {found.mean_turns_se:.2f} turns (standard error)."
        )
        lines += other_boards(name)
    return lines


def forecasts(name: str) -> list[str]:
    agent = load_agent(CHECKPOINTS / name)
    if not isinstance(agent, DuelPPOAgent):
        return []
    rules = agent.network.rules
    opponent = OPPONENTS[name][0]
    players = [agent, make_agent(opponent, rules)]
    outcomes = []
    for seed in game_seeds(1, WATCHED_GAMES).tolist():
        game = Game(rules, seed)
        chances = []
        while game.player is not None:
            view = game.view(game.player)
            if game.player == 0 and not view.placing and view.turns % 4 == 0:
                chances.append(agent.win_chance(view))
            game.play(players[game.player].act(view))
        outcomes += [(chance, game.winner == 0) for chance in chances]
    return calibration(np.array(outcomes), opponent)


def calibration(outcomes: np.ndarray, opponent: str) -> list[str]:
    """`outcomes` has a row for each position: the forecast, and 1 if that game was won."""
    lines = [
        f"\nIts forecast of winning, at every fourth turn of {WATCHED_GAMES} games against "
        f"`{opponent}`. Positions of one game are not independent.\n",
        "| Positions | Mean forecast | Won |\n|--:|--:|--:|",
    ]
    chances, _ = outcomes.T
    bins = np.digitize(chances, [0.2, 0.4, 0.6, 0.8, 0.95])
    for index in np.unique(bins):
        group = outcomes[bins == index]
        forecast, won = group.mean(axis=0)
        lines.append(f"| {len(group)} | {forecast:.0%} | {won:.0%} |")
    return lines


def training(name: str) -> list[str]:
    folder = CHECKPOINTS / name
    description = read_description(folder)
    run = description.training
    steps, scores = np.array(run["validation_curve"]).T
    figure = Figure(figsize=(5, 2.6), layout="constrained")
    axes = figure.subplots()
    axes.plot(steps / 1e6, scores * np.sign(scores[0]), marker="o")
    if run["recipe"].get("self_play"):
        measure = "Gap in turns, at least"
    elif scores[0] < 0:
        measure = "Shots"
    else:
        measure = "Win rate"
    axes.set(xlabel="Million steps", ylabel=measure, xlim=0)
    axes.set_title(f"{run['recipe']['validation']['games']:,} validation games a point", size=10)
    figure.savefig(folder / "curve.png")
    return [
        f"`salvo train --recipe {name}` runs [its recipe](../../training/recipes/{name}.toml): "
        f"{run['steps']:,} steps in {run['cpu_seconds'] / 60:.1f} CPU minutes, on top of any "
        f"agent that it starts from. It plays {description.plays}, and its weights take "
        f"{(folder / WEIGHTS).stat().st_size / 1e6:.2f} MB.\n",
        "![Its learning curve](curve.png)",
    ]


def rewrite_card(name: str) -> None:
    card = CHECKPOINTS / name / "README.md"
    prose = card.read_text().split(MARKER)[0] + MARKER
    sections = [
        prose,
        "\n## Training\n",
        *training(name),
        "\n## Results\n",
        *results(name),
        *forecasts(name),
    ]
    write_text(card, "\n".join(sections) + "\n")


if __name__ == "__main__":
    torch.set_num_threads(1)
    for name in sys.argv[1:] or OPPONENTS:
        rewrite_card(name)
