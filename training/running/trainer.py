"""One run, from its recipe to its best weights: the loop, the log and saving."""

import math
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from salvo_gym.agents.neural.checkpoint import load_agent, save_agent
from salvo_gym.agents.neural.network import Network
from salvo_gym.agents.neural.tower_network import TowerNetwork
from salvo_gym.arena.progress import progress_bar
from salvo_gym.players.stored import DESCRIPTION, RUN_STATE
from salvo_gym.training.generators import CallersGenerators
from salvo_gym.training.learner import Learner, Row, shape_of, starting_network
from salvo_gym.training.migrations import tower_settings
from salvo_gym.training.opponent_learner import OpponentLearner
from salvo_gym.training.recipe import Recipe
from salvo_gym.training.running.folder import Progress, RunFolder, versions
from salvo_gym.training.running.resources import (
    check_memory,
    checked_device,
    refusing_when_out_of_memory,
    torch_threads,
)
from salvo_gym.training.self_play.workers import start_self_play

SECONDS_BETWEEN_SAVES = 30
_ROLLOUTS_PER_LOG_ROW = 8

Callback = Callable[[Row], object]  # It returns `False` to stop the run.


@dataclass(frozen=True)
class RunOptions:
    """How a run is carried out. None of this is stored, so a run may resume with other options."""

    resume: bool = False
    device: str = "cpu"
    threads: int = 1
    workers: int = 1
    tensorboard: bool = False
    progress: bool = False
    callback: Callback | None = None


@dataclass(frozen=True)
class Trained:
    """The result of a run.

    Attributes:
        checkpoint: The folder of its best weights; or of its latest, if it was stopped before PPO.
        score: Theirs, on validation seeds: the win rate, minus the mean turns in solo play, or
            minus the gap in self-play.
        games: The number of validation games behind that score.
        cpu_seconds: The processor time that training took, across resumes and workers, and
            without validation.
        is_self_play: Whether the run had no opponent but itself.
        is_finished: Whether it used up its budget, rather than being stopped by a callback.
    """

    checkpoint: Path
    score: float
    games: int
    cpu_seconds: float
    is_self_play: bool = False
    is_finished: bool = True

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
    """The folder is made last, so a run that can't start leaves none."""
    folder = RunFolder(out, recipe, resume=options.resume)
    with (
        CallersGenerators() as callers_generators,
        torch_threads(options.threads),
        closing(_new_learner(recipe, _load_start(recipe, folder), options)) as learner,
        _tensorboard(out, options.tensorboard) as log_for_tensorboard,
        folder,
    ):

        def report(row: Row) -> bool:
            log_for_tensorboard(row)
            if options.callback is None:
                return True
            with callers_generators.handed_back():
                answer = options.callback(dict(row))
            return answer is None or bool(answer)

        return _Trainer(learner, folder).train(report, options.progress)


def _load_start(recipe: Recipe, folder: RunFolder) -> Network | None:
    """A run that has saved its state needs only its own folder, and not the recipe's `start`."""
    if (folder.path / RUN_STATE).exists() and (folder.latest / DESCRIPTION).exists():
        return load_agent(folder.latest).network
    return starting_network(recipe)


def _new_learner(recipe: Recipe, start: Network | None, options: RunOptions) -> Learner:
    check_memory(recipe, shape_of(recipe, start))
    if recipe.self_play and options.device.startswith("mps"):
        raise ValueError("Self-play needs float64, which the device 'mps' lacks. Use --device cpu.")
    device = checked_device(options.device)
    if recipe.self_play:
        return start_self_play(recipe, start, device, options.workers)
    if options.workers > 1:
        raise ValueError(
            "Only self-play spreads one run over several workers. Leave out --workers, or repeat "
            "--seed to train several runs side by side."
        )
    if isinstance(start, TowerNetwork) and recipe.reward is None:
        chosen_settings = recipe.model_dump(exclude_defaults=True)
        recipe = recipe.changed(**tower_settings(chosen_settings))
    return OpponentLearner(recipe, start, device)


class _Trainer:
    """Takes a learner on from the state in its folder, and keeps that folder up to date."""

    def __init__(self, learner: Learner, folder: RunFolder) -> None:
        self._learner = learner
        self._recipe = learner.recipe
        self._folder = folder
        saved = folder.restore(learner.state, learner.optimizer)
        self._rows = saved.rows
        has_best_weights = (folder.best / DESCRIPTION).exists()
        self._best_score = saved.best_score if has_best_weights else None
        self._kept_score = saved.kept_score if has_best_weights else None
        # The reading of the clock at which the run would have spent nothing.
        self._cpu_origin = self._cpu_clock() - saved.cpu_seconds
        learner.begin(saved.steps, saved.games)
        self._share_done = learner.share_done(saved.cpu_seconds)

    def train(self, report: Callable[[Row], bool], show_progress: bool) -> Trained:
        """`report` gets each row of the log, and says whether to go on."""
        with closing(self._logged_rows(show_progress)) as rows:
            for row in rows:
                if not report(row):
                    return self._stop(row)
        if self._kept_score is None:  # A finished run has lost its best weights.
            self._keep_if_best(self._validation())
            self._save()
        assert self._kept_score is not None
        return self._result(self._folder.best, self._kept_score)

    def _logged_rows(self, show_progress: bool) -> Generator[Row, None, None]:
        """Learn until the budget is used up, and pause at each new row of the log."""
        learner = self._learner
        if self._recipe.self_play and learner.steps == 0 and not self._rows:
            # A curve of the gap starts from the untrained network's.
            self._rows.append({"steps": 0, "games": 0, "cpu_seconds": 0})
            self._validate(self._rows[-1])
            self._save()
            yield self._rows[-1]

        # The bar counts seconds under a budget of time, and otherwise steps.
        minutes = self._recipe.ppo.minutes
        total = math.ceil(60 * minutes) if minutes else self._recipe.total_steps
        title = f"Training {self._folder.path.name}"
        last_save = time.monotonic()
        shown = 0
        metrics = Row()
        with progress_bar(title, total, is_shown=show_progress) as advance:
            while self._share_done < 1:
                steps_before = learner.steps
                # Some losses occur only in some rollouts, so a row has the latest of each.
                metrics |= learner.learn_one_rollout(self._cpu_seconds())
                self._share_done = learner.share_done(self._cpu_seconds())

                validates = self._is_validation_due(steps_before)
                logs = validates or learner.rollouts % _ROLLOUTS_PER_LOG_ROW == 0
                if logs:
                    self._add_row(metrics)
                    metrics.clear()
                if validates:
                    self._validate(self._rows[-1])
                if validates or time.monotonic() - last_save > SECONDS_BETWEEN_SAVES:
                    self._save()
                    last_save = time.monotonic()

                reached = int(self._share_done * total) if minutes else learner.steps
                advance(reached - shown)
                shown = reached
                if logs:
                    yield self._rows[-1]

    def _stop(self, last_row: Row) -> Trained:
        """End the run early, with its weights validated and saved."""
        if "validation" not in last_row:
            self._validate(last_row)
            self._save()
        if self._kept_score is None:  # It is still imitating.
            return self._result(self._folder.latest, last_row["validation"])
        return self._result(self._folder.best, self._kept_score)

    def _result(self, checkpoint: Path, score: float) -> Trained:
        return Trained(
            checkpoint,
            score,
            games=self._recipe.validation.games,
            cpu_seconds=self._cpu_seconds(),
            is_self_play=self._recipe.self_play is not None,
            is_finished=self._share_done >= 1,
        )

    def _is_validation_due(self, steps_before: int) -> bool:
        steps = self._learner.steps
        every = self._recipe.validation.every
        ends_a_phase = self._share_done >= 1 or steps == self._recipe.imitation_steps
        return ends_a_phase or steps // every > steps_before // every

    def _add_row(self, metrics: Row) -> None:
        totals = {
            "steps": self._learner.steps,
            "games": self._learner.games,
            "cpu_seconds": round(self._cpu_seconds(), 1),
        }
        self._rows.append(totals | metrics)

    def _validate(self, row: Row) -> None:
        row |= self._validation()
        # Only weights that PPO trained last are kept.
        if self._learner.steps > self._recipe.imitation_steps:
            self._keep_if_best(row)

    def _validation(self) -> Row:
        """Its time is left out of the run's, so that measuring more often costs no training."""
        began = self._cpu_clock()
        figures = self._learner.validate()
        self._cpu_origin += self._cpu_clock() - began
        return figures

    def _keep_if_best(self, row: Row) -> None:
        """Keep these weights unless they are clearly worse, since the best score is partly luck."""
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
        training = {
            "recipe": self._recipe.model_dump(),
            "steps": self._learner.steps,
            "cpu_seconds": round(self._cpu_seconds()),
            "validation_curve": curve,
            "versions": versions(),
        }
        save_agent(self._learner.agent(), path, training)

    def _cpu_seconds(self) -> float:
        """What the run has spent, across resumes."""
        return self._cpu_clock() - self._cpu_origin

    def _cpu_clock(self) -> float:
        return time.process_time() + self._learner.worker_cpu_seconds


@contextmanager
def _tensorboard(out: Path, is_wanted: bool) -> Iterator[Callable[[Row], None]]:
    if not is_wanted:
        yield lambda _row: None
        return
    try:
        from torch.utils.tensorboard.writer import SummaryWriter
    except ImportError as error:
        raise ValueError("TensorBoard needs the extra: pip install '.[tensorboard]'.") from error
    with SummaryWriter(str(out / "tensorboard")) as writer:

        def log(row: Row) -> None:
            for name, value in row.items():
                writer.add_scalar(name, value, int(row["steps"]))

        yield log
