"""An agent's games as a Minari dataset, for offline RL and imitation."""

import re
import shutil
import warnings
from collections import defaultdict
from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec
from numpy.typing import NDArray

from salvo_gym import __version__
from salvo_gym.arena.entrants.entrant import Entrant
from salvo_gym.arena.playing.pairing import Pairing, pair_up, play_games
from salvo_gym.arena.progress import progress_bar
from salvo_gym.atomic import check_room
from salvo_gym.engine.action_planes import FORCED_PASS
from salvo_gym.engine.games import Games
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import Views
from salvo_gym.envs.settings import observation_space
from salvo_gym.players.registry import AgentObject, AgentSource

__all__ = ["write_dataset"]

_DATASET_ID = re.compile(r"([-\w]{2,100}/)*[-\w]{1,100}-v[0-9]{1,9}")
_ROOM_FOR_AN_EPISODE = 64 * 1024  # Bytes, for its small arrays and HDF5's indexes.


@dataclass
class _Episode:
    """What an environment would have given player 0, as Minari's `EpisodeBuffer` takes it."""

    observations: list[NDArray[np.uint8]] = field(default_factory=list)
    masks: list[NDArray[np.int8]] = field(default_factory=list)
    illegal_so_far: list[int] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)

    @property
    def can_be_stored(self) -> bool:
        """Extra shots can end a game before its first action, and no action stands for a pass."""
        return bool(self.actions) and FORCED_PASS not in self.actions

    def finish(self, seed: int, winner: int, solo: bool) -> dict[str, Any]:
        is_last = np.arange(len(self.actions)) == len(self.actions) - 1
        is_cut_short = solo and winner != 0
        return {
            "seed": seed,
            "observations": np.stack(self.observations),
            "actions": np.array(self.actions),
            "rewards": np.where(solo, -1.0, is_last * (1 - 2 * winner)),
            "terminations": is_last & (not is_cut_short),
            "truncations": is_last & is_cut_short,
            "infos": {
                "action_mask": np.stack(self.masks),
                "illegal_action": np.diff(self.illegal_so_far, prepend=0) > 0,
            },
        }


def write_dataset(
    dataset_id: str,
    agent: AgentSource,
    opponent: AgentSource | None = None,
    *,
    solo: bool = False,
    rules: str | Rules | None = None,
    games: int = 1000,
    seed: int = 0,
    progress: bool = False,
    allow_pickle: bool = False,
) -> Path:
    """Write `agent`'s games on training seeds, as they are played. Return the dataset's folder.

    `minari.load_dataset(dataset_id)` then opens it. The other arguments are those of `evaluate`.
    """
    try:
        import h5py  # noqa: F401
        import minari
    except ImportError as error:
        raise ValueError('A dataset needs the extra "minari": pip install ".[minari]"') from error
    if not _DATASET_ID.fullmatch(dataset_id):
        raise ValueError(f"A dataset's id has the form salvo/hard-v0, not {dataset_id!r:.80}.")
    folder = Path(minari.storage.get_dataset_path(dataset_id))
    if folder.exists():
        raise ValueError(f"{folder} exists. Choose another id, or run: minari delete {dataset_id}")
    enter = partial(Entrant, allow_pickle=allow_pickle)
    [pairing] = pair_up(
        [agent], opponent, enter, solo=solo, rules=rules, games=games, seed=seed, among="training"
    )
    pairing = replace(pairing, fouls=())  # An episode has no way to show a forfeit.

    dataset = None
    try:
        with (
            progress_bar("Games", pairing.games, is_shown=progress) as advance,
            closing(_play(pairing)) as played,
        ):
            for episodes in played:
                # Only now, so that an agent that can't play leaves nothing behind.
                dataset = dataset if dataset is not None else _create(dataset_id, pairing)
                _append(dataset, episodes)
                advance(len(episodes))
    except BaseException as error:
        if dataset:
            error.add_note(f"{dataset_id} keeps the first {len(dataset):,} games.")
        elif dataset is not None:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    if dataset is not None and len(dataset) < pairing.games:
        warnings.warn(
            f"{dataset_id} has {len(dataset):,} of the {pairing.games:,} games. In the others the "
            "agent never moved, or it passed where every action was legal.",
            stacklevel=2,
        )
    return folder


def _append(dataset: Any, episodes: list[dict[str, Any]]) -> None:
    """A write that fails crashes HDF5 and ruins the whole file, so room is made sure of first."""
    import minari

    arrays = sum(e["observations"].nbytes + e["infos"]["action_mask"].nbytes for e in episodes)
    file = Path(dataset.storage.data_path, "main_data.hdf5")
    check_room(file, 2 * arrays + _ROOM_FOR_AN_EPISODE * len(episodes))
    buffers = [minari.data_collector.EpisodeBuffer(**episode) for episode in episodes]
    dataset.update_dataset_from_buffer(buffers)


def _create(dataset_id: str, pairing: Pairing) -> Any:
    import minari

    with warnings.catch_warnings(action="ignore", category=UserWarning):  # They ask for an author.
        return minari.create_dataset_from_buffers(
            dataset_id,
            [],
            env=_spec(pairing),
            observation_space=observation_space(pairing.rules),
            action_space=gym.spaces.Discrete(pairing.rules.action_count),
            algorithm_name=pairing.names[0],
            description=(
                f"{' against '.join(pairing.names)} in Salvo {__version__}, "
                f"on the training seeds of seed {pairing.seed}."
            ),
            data_format="hdf5",
        )


def _spec(pairing: Pairing) -> EnvSpec | None:
    """The environment of the games, unless their opponent is an object, which no file can name."""
    keywords: dict[str, object] = {"rules": pairing.rules.to_json(), "events": False}
    if pairing.solo:
        return replace(gym.spec("SalvoSolo-v0"), kwargs=keywords)
    opponent = pairing.entrants[1]
    if isinstance(opponent.spec, AgentObject):
        return None
    return replace(gym.spec("Salvo-v0"), kwargs=keywords | {"opponent": opponent.name})


def _play(pairing: Pairing) -> Generator[list[dict[str, Any]], None, None]:
    episodes: defaultdict[int, _Episode] = defaultdict(_Episode)  # By the index in the chunk.

    def observe(games: Games, indices: NDArray[np.int64], views: Views) -> None:
        masks = views.action_masks.astype(np.int8)
        illegal = games.illegal_actions[:, 0]
        for index, observation, mask in zip(indices, views.observations, masks, strict=True):
            episodes[index].observations.append(observation)
            episodes[index].masks.append(mask)
            episodes[index].illegal_so_far.append(illegal[index])

    def note_moves(
        games: Games, indices: NDArray[np.int64], views: Views, actions: NDArray[np.int64]
    ) -> None:
        if views.player == 0:
            observe(games, indices, views)
            for index, action in zip(indices, actions.tolist(), strict=True):
                episodes[index].actions.append(action)

    with closing(play_games(pairing, range(pairing.games), note_moves)) as chunks:
        for chunk in chunks:
            games = chunk.games
            observe(games, np.arange(len(games)), games.views(0))
            seeds = games.seeds.tolist()
            winners = games.winners.tolist()
            yield [
                episode.finish(seeds[index], winners[index], pairing.solo)
                for index, episode in sorted(episodes.items())
                if episode.can_be_stored
            ]
            episodes.clear()
