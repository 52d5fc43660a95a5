"""One training run, from its recipe to its best weights."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from salvo_gym.agents.neural.agent import DuelPPOAgent, PPOAgent
from salvo_gym.agents.neural.bodies import new_network
from salvo_gym.agents.neural.checkpoint import load_agent, save_agent
from salvo_gym.agents.neural.network import Network
from salvo_gym.arena.evaluation import evaluate
from salvo_gym.arena.progress import progress_bar
from salvo_gym.players.stored import DESCRIPTION, RUN_STATE
from salvo_gym.training.exploitation.solo import exploit_solo
from salvo_gym.training.running.folder import Progress, RunFolder, versions
from salvo_gym.training.running.learner import Learner, OpponentLearner, starting_network
from salvo_gym.training.running.memory import check_memory, refusing_when_out_of_memory
from salvo_gym.training.running.recipe import Recipe
from salvo_gym.training.self_play.learner import SelfPlayLearner
from salvo_gym.training.sparring import make_opponent

SECONDS_BETWEEN_SAVES = 30
_ROLLOUTS_PER_LOG_ROW = 8
_STEPS_PER_GAME = 100  # Self-play's budget for finding the gap, for each validation game.

Row = dict[str, float]


@dataclass(frozen=True)
class RunOptions:
    """How a run is carried out. None of this is part of the recipe."""

    resume: bool = False
    device: str = "cpu"
    threads: int = 1
    tensorboard: bool = False
    progress: bool = False


@dataclass(frozen=True)
class Trained:
    """A finished run.

    Attributes:
        checkpoint: The folder of its best weights.
        score: Theirs, on validation seeds: the win rate, minus the mean turns in solo play, or
            minus the gap in self-play.
        games: The number of validation games behind that score.
        cpu_seconds: The processor time that the run took, across resumes.
        is_self_play: Whether the run had no opponent but itself.
    """

    checkpoint: Path
    score: float
    games: int
    cpu_seconds: float
    is_self_play: bool = False

    def __str__(self) -> str:
        spent = f"after {self.cpu_seconds / 60:.1f} CPU minutes"
        if self.is_self_play:
            result = f"had a gap of {-self.score:.2f} turns in validation"
            return f"{self.checkpoint} {result}, {spent}. Measure it with salvo exploit --solo."
        result = f"won {self.score:.1%}" if self.score >= 0 else f"needed {-self.score:.2f} turns"
        return (
            f"{self.checkpoint} {result} in {self.games:,} validation games, {spent}. "
            "Measure it with salvo evaluate."
        )


@refusing_when_out_of_memory()
def run_recipe(recipe: Recipe, out: Path, options: RunOptions) -> Trained:
    folder = RunFolder(out, recipe, resume=options.resume)
    torch.set_num_threads(options.threads)
    has_state = (out / RUN_STATE).exists() and (folder.latest / DESCRIPTION).exists()
    start = load_agent(folder.latest).network if has_state else starting_network(folder.recipe)
    learner = _learner(folder.recipe, start, options)
    with _tensorboard(out, options.tensorboard) as log, folder:
        return _Run(learner, folder, log).train(options.progress)


@refusing_when_out_of_memory()
def check_runnable(recipe: Recipe, options: RunOptions) -> None:
    """Raise what `run_recipe` would raise before its first step."""
    _learner(recipe, starting_network(recipe), options)
    if options.tensorboard:
        _summary_writer()


def _learner(recipe: Recipe, start: Network | None, options: RunOptions) -> Learner:
    check_memory(recipe)
    kind = SelfPlayLearner if recipe.self_play else OpponentLearner
    return kind(recipe, start, _checked_device(options.device))


def _checked_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        return torch.zeros(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).splitlines()[0].split(". ")[0]
        raise ValueError(f"Can't use the device {name!r}: {reason}. Try --device cpu.") from error


class _Run:
    def __init__(self, learner: Learner, folder: RunFolder, log: Callable[[Row], None]) -> None:
        self._learner, self._folder, self._log = learner, folder, log
        self._recipe = learner.recipe
        saved = folder.restore(learner.state, learner.optimizer)
        self._rows = saved.rows
        self._best_score, self._kept_score = saved.best_score, saved.kept_score
        if not (folder.best / DESCRIPTION).exists():  # Those weights are lost, so others must do.
            self._best_score = self._kept_score = None
        self._cpu_origin = time.process_time() - saved.cpu_seconds
        learner.begin(saved.steps, saved.games)
        self._is_over = learner.share_done(saved.cpu_seconds) >= 1

    def train(self, show_progress: bool) -> Trained:
        learner, recipe, total = self._learner, self._recipe, self._recipe.total_steps
        if recipe.ppo.minutes:  # The bar then counts seconds.
            total = math.ceil(60 * recipe.ppo.minutes)
        last_save, shown, metrics = time.monotonic(), 0, Row()
        with progress_bar(
            f"Training {self._folder.path.name}", total, is_shown=show_progress
        ) as advance:
            while not self._is_over:
                steps_before = learner.steps
                # Some losses occur only in some rollouts, so a row has the latest of each.
                metrics |= learner.learn_one_rollout(self._cpu_seconds())
                share = learner.share_done(self._cpu_seconds())
                self._is_over = share >= 1
                is_due = self._is_over or self._is_validation_due(steps_before)
                if learner.rollouts % _ROLLOUTS_PER_LOG_ROW == 0 or is_due:
                    self._add_row(metrics, validate=is_due)
                    metrics.clear()
                if is_due or time.monotonic() - last_save > SECONDS_BETWEEN_SAVES:
                    self._save()
                    last_save = time.monotonic()
                reached = int(share * total) if recipe.ppo.minutes else learner.steps
                advance(reached - shown)
                shown = reached
        if self._kept_score is None:
            self._keep_if_best(self._validate())
            self._save()
        assert self._kept_score is not None
        games, seconds = recipe.validation.games, self._cpu_seconds()
        return Trained(self._folder.best, self._kept_score, games, seconds, bool(recipe.self_play))

    def _is_validation_due(self, steps_before: int) -> bool:
        steps, every = self._learner.steps, self._recipe.validation.every
        return steps == self._recipe.imitation_steps or steps // every > steps_before // every

    def _add_row(self, metrics: Row, *, validate: bool) -> None:
        learner, seconds = self._learner, round(self._cpu_seconds(), 1)
        row = {"steps": learner.steps, "games": learner.games, "cpu_seconds": seconds} | metrics
        self._rows.append(row)
        if validate:
            row |= self._validate()
            # Only weights that PPO trained last are kept.
            if learner.steps > self._recipe.imitation_steps:
                self._keep_if_best(row)
        self._log(row)

    def _validate(self) -> Row:
        recipe, agent, games = self._recipe, self._agent(), self._recipe.validation.games
        if recipe.self_play:
            rules, steps = replace(recipe.game_rules, volley=False), _STEPS_PER_GAME * games
            found = exploit_solo(agent, rules=rules, steps=steps, games=games, among="validation")
            bounds = {"gap": found.gap, "worst": found.worst, "floor": found.floor}
            return bounds | {"validation": -found.gap, "validation_se": found.gap_se}
        opponent, rules = make_opponent(recipe.opponents, agent), recipe.game_rules
        result = evaluate(
            agent, opponent, solo=recipe.solo, rules=rules, games=games, among="validation"
        )
        if recipe.solo:
            return {"validation": -result.mean_turns, "validation_se": result.mean_turns_se}
        error = math.sqrt(result.win_rate * (1 - result.win_rate) / games)
        return {"validation": result.win_rate, "validation_se": error}

    def _keep_if_best(self, row: Row) -> None:
        """Later weights win unless they are clearly worse: a lucky score is no reason to stop."""
        score = row["validation"]
        self._best_score = score if self._best_score is None else max(self._best_score, score)
        if score >= self._best_score - 2 * row["validation_se"]:
            self._kept_score = score
            self._save_agent(self._folder.best)

    def _save(self) -> None:
        self._save_agent(self._folder.latest)
        progress = Progress(
            steps=self._learner.steps,
            games=self._learner.games,
            cpu_seconds=self._cpu_seconds(),
            best_score=self._best_score,
            kept_score=self._kept_score,
            rows=self._rows,
        )
        self._folder.save(self._learner.state, self._learner.optimizer, progress)

    def _save_agent(self, path: Path) -> None:
        curve = [[row["steps"], row["validation"]] for row in self._rows if "validation" in row]
        story = {
            "recipe": self._recipe.model_dump(),
            "steps": self._learner.steps,
            "cpu_seconds": round(self._cpu_seconds()),
            "validation_curve": curve,
            "versions": versions(),
        }
        save_agent(self._agent(), path, story)

    def _agent(self) -> PPOAgent:
        """The weights as users will run them: on the processor, in full precision."""
        training = self._learner.network
        network = new_network(training.rules, training.shape)
        network.load_state_dict(training.state_dict())
        kind = DuelPPOAgent if self._learner.plays_duels else PPOAgent
        return kind(network, greedy=self._recipe.plays == "greedily")

    def _cpu_seconds(self) -> float:
        return time.process_time() - self._cpu_origin


def _summary_writer() -> Any:
    try:
        from torch.utils.tensorboard.writer import SummaryWriter
    except ImportError as error:
        raise ValueError("TensorBoard needs the extra: pip install '.[tensorboard]'.") from error
    return SummaryWriter


@contextmanager
def _tensorboard(out: Path, is_wanted: bool) -> Iterator[Callable[[Row], None]]:
    if not is_wanted:
        yield lambda _row: None
        return
    with _summary_writer()(str(out / "tensorboard")) as writer:

        def log(row: Row) -> None:
            for name, value in row.items():
                writer.add_scalar(name, value, int(row["steps"]))

        yield log
