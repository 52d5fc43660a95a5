"""A user's own Stable-Baselines3 model as an agent."""

import copy
import warnings
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import torch
from gymnasium import spaces
from gymnasium.vector.utils import batch_space, iterate
from numpy.typing import NDArray
from sb3_contrib.ars.policies import ARSPolicy
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.common.vec_env import VecEnv, VecTransposeImage

from salvo_gym.agents.sb3_wrappers import Observer
from salvo_gym.atomic import replacing
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.rules import Rules
from salvo_gym.engine.view import View, Views
from salvo_gym.envs.settings import observation_space
from salvo_gym.envs.wrappers import Env
from salvo_gym.files import check_format
from salvo_gym.players.agent import ActsInBatches

__all__ = ["SB3Agent", "save_model"]

LstmState: TypeAlias = NDArray[np.float32]  # Hidden and cell: (2, layers, games, width).

_GAMES_AXIS = 2  # Of an `LstmState`.
_FORMAT = 1
_SAVED_WRAPPERS = "salvo_wrappers"  # An attribute of a model, which SB3 then saves and loads.
_DECISIONS_KEPT = 8192  # And more for large batches.
_HOW_TO_WRAP = "pass SB3Agent its environment as `env`, or write the file with `save_model`"


@dataclass(frozen=True)
class _Memory:
    """What a model carries from one decision of a game to the next."""

    observer: Observer | None
    lstm_state: LstmState | None
    action: int | None


class SB3Agent(ActsInBatches):
    """Plays a model's likeliest action. It shares the model's weights, so it follows training.

    A MaskablePPO model is given the masks. Any other plays as it trained, without them. A
    recurrent model, or a wrapper such as a frame stack, has a memory of its own for each game.

    Args:
        model: A Stable-Baselines3 model, or its policy.
        observe: Instead of any wrappers: the model's batch of observations, from `Views`.
        env: An environment with the model's wrappers. The default is the model's own.
    """

    def __init__(
        self,
        model: BaseAlgorithm | BasePolicy,
        observe: Callable[[Views], Any] | None = None,
        *,
        env: Env | VecEnv | None = None,
    ) -> None:
        policy = model.policy if isinstance(model, BaseAlgorithm) else model
        if not isinstance(policy, BasePolicy):
            raise ValueError(f"Expected a Stable-Baselines3 model or policy, not {model!r}.")
        if observe is not None and env is not None:
            raise ValueError("Give SB3Agent `observe` or `env`, not both.")
        self.policy = policy
        self._observe = observe
        self.observer = None if observe else _observer_of(vars(model), env)
        self._memories: OrderedDict[int, _Memory] = OrderedDict()
        self._capacity = _DECISIONS_KEPT

    def check_rules(self, rules: Rules) -> None:
        actions = self.policy.action_space
        if actions != spaces.Discrete(rules.action_count):
            raise ValueError(
                f"The model's actions are {actions}, but these rules have {rules.action_count}."
            )
        planes = self.observer.takes if self.observer else self.policy.observation_space
        if self._observe is None and planes != observation_space(rules):
            raise ValueError(
                f"The model observes {planes}, but these rules give "
                f"{observation_space(rules)}. If it trained under wrappers, {_HOW_TO_WRAP}."
            )
        # Other rules can give the same shape, with other meanings of the channels.
        trained_for = getattr(planes, "rules", rules)
        if self._observe is None and channel_names(trained_for) != channel_names(rules):
            raise ValueError(
                f"The model observes the channels of {trained_for}, and {rules} has others. "
                "To give it those, pass SB3Agent a function as `observe`."
            )

    def act_batch(self, views: Views) -> NDArray[np.int64]:
        is_recurrent = isinstance(self.policy, RecurrentActorCriticPolicy)
        remembers = is_recurrent or (self.observer is not None and self.observer.remembers)
        if not remembers:
            actions, _ = self._predict(views, [self._blank_memory()] * len(views))
            return actions

        keys = [_DecisionKeys.of(view) for view in views]
        actions, memories = self._predict(views, [self._recall(each) for each in keys])
        for each, memory in zip(keys, memories, strict=True):
            self._memories[each.now] = memory
        self._capacity = max(self._capacity, 8 * len(views))
        while len(self._memories) > self._capacity:
            self._memories.popitem(last=False)
        return actions

    def end_match(self) -> None:
        self._memories.clear()

    def _blank_memory(self) -> _Memory:
        state = None
        if isinstance(self.policy, RecurrentActorCriticPolicy):
            state = np.zeros((2, *self.policy.lstm_hidden_state_shape), np.float32)
        return _Memory(self.observer, state, action=None)

    def _recall(self, keys: "_DecisionKeys") -> _Memory:
        """The memory that this player's previous decision in the same game left."""
        self._memories.pop(keys.now, None)  # So that it is stored anew, as the latest.
        for key in keys.before:
            if key in self._memories:
                return self._memories[key]
        if keys.has_moved:
            warnings.warn(
                "This model has a memory, but was not asked for its previous move of a game. "
                "It plays on as if the game began here.",
                stacklevel=4,
            )
        return self._blank_memory()

    def _predict(
        self, views: Views, memories: list[_Memory]
    ) -> tuple[NDArray[np.int64], list[_Memory]]:
        """The actions, and the memories after them. Those that are given stay as they are."""
        observers = [memory.observer.fork() if memory.observer else None for memory in memories]
        if self.observer is None:
            observations = self._observe(views) if self._observe else views.observations
            masks = views.action_masks
        else:
            seen = [
                observer.observe(view, memory.action)
                for observer, view, memory in zip(observers, views, memories, strict=True)
                if observer
            ]
            observations = _stack([observation for observation, _ in seen])
            masks = np.stack([mask for _, mask in seen])

        keywords: dict[str, Any] = {}
        if isinstance(self.policy, MaskableActorCriticPolicy):
            keywords["action_masks"] = masks
        states = [memory.lstm_state for memory in memories if memory.lstm_state is not None]
        if states:
            keywords["state"] = tuple(np.concatenate(states, axis=_GAMES_AXIS))
        actions, state = self.policy.predict(observations, deterministic=True, **keywords)

        next_states: Sequence[LstmState | None] = [None] * len(views)
        if state:
            next_states = np.split(np.stack(state), len(views), axis=_GAMES_AXIS)
        parts = zip(observers, next_states, actions.tolist(), strict=True)
        return np.asarray(actions, np.int64), [_Memory(*part) for part in parts]


@dataclass(frozen=True)
class _DecisionKeys:
    """Keys for a decision and for the same player's previous one, which copies of a game share."""

    now: int
    before: list[int]  # The first that is known applies.
    has_moved: bool

    @classmethod
    def of(cls, view: View) -> "_DecisionKeys":
        game = (view.stream, view.rules)
        fleet = view.opening_fleet
        events = view.events

        def placing_key(ships_placed: int) -> int:
            return hash((game, ships_placed))

        def move_key(event_count: int) -> int:
            return hash((game, fleet, repr(events[:event_count])))

        now = placing_key(len(fleet)) if view.placing else move_key(len(events))
        own_moves = [index for index, event in enumerate(events) if event["player"] == view.player]
        if own_moves:
            return cls(now, before=[move_key(own_moves[-1])], has_moved=True)
        # An illegal placing move places all the ships that are left, so any may have been the last.
        placings = [placing_key(placed) for placed in reversed(range(len(fleet)))]
        return cls(now, before=placings, has_moved=False)


def save_model(model: BaseAlgorithm, path: str | Path) -> None:
    """As `model.save(path)`, with a copy of its wrappers and their statistics in the file."""
    model = copy.copy(model)
    observer = _observer_of(vars(model))
    setattr(model, _SAVED_WRAPPERS, {"format": _FORMAT, "observer": observer})
    path = Path(path)
    if not path.suffix:
        path = path.with_suffix(".zip")
    with replacing(path) as file:
        model.save(file)  # type: ignore[arg-type]


def load_model(path: str | Path) -> SB3Agent:
    """The model in a `.zip`, of any algorithm. This runs pickled code from the file."""
    try:
        saved, parameters, _ = load_from_zip_file(path, device="cpu")
        if not saved:
            raise ValueError("it holds no model")
        # The file doesn't name its algorithm, and playing needs the policy alone.
        policy_class = saved["policy_class"]
        arguments = [saved["observation_space"], saved["action_space"]]
        if not issubclass(policy_class, ARSPolicy):  # The others take a learning rate's schedule.
            arguments.append(lambda _progress: 0.0)
        with torch.random.fork_rng(devices=[]):  # Its first weights are drawn, and then replaced.
            policy = policy_class(*arguments, **saved["policy_kwargs"])
        policy.load_state_dict(parameters["policy"])
    except Exception as error:  # Unpickling can raise anything.
        raise ValueError(f"Can't load {path} as a Stable-Baselines3 model: {error!r}") from error
    agent = SB3Agent(policy)
    agent.observer = _observer_of(saved)
    return agent


def _observer_of(model: Mapping[str, Any], env: Env | VecEnv | None = None) -> Observer | None:
    """The wrappers of a model, which is given by its attributes, or `None` if it has none."""
    observer: Observer | None = None
    if env is None:
        env = model.get("env")
    if env is not None:
        observer = Observer(env)
    elif _SAVED_WRAPPERS in model:
        check_format(model[_SAVED_WRAPPERS], _FORMAT, "The model's copy of its wrappers")
        observer = model[_SAVED_WRAPPERS]["observer"]
    if _was_normalized(model) and not (observer and observer.normalizes):
        raise ValueError(f"The model trained under VecNormalize, so {_HOW_TO_WRAP}.")
    if observer is None or observer.is_bare:
        return None
    if not _is_same_space(observer.gives, model["observation_space"]):
        raise ValueError(
            f"The model observes {model['observation_space']}, but `env` gives {observer.gives}."
        )
    return observer


def _is_same_space(given: spaces.Space[Any], saved: spaces.Space[Any]) -> bool:
    """Stable-Baselines3 moves an image's channels to the front, in the space that it saves too."""
    if isinstance(given, spaces.Dict) and isinstance(saved, spaces.Dict):
        has_same_keys = given.keys() == saved.keys()
        return has_same_keys and all(_is_same_space(given[key], saved[key]) for key in given)
    if given == saved:
        return True
    is_image = isinstance(given, spaces.Box) and is_image_space(given)
    return is_image and VecTransposeImage.transpose_space(given) == saved  # type: ignore[arg-type]


def _was_normalized(model: Mapping[str, Any]) -> bool:
    """A model keeps its last observations. Normalised ones leave its space, or turn negative."""
    last = model.get("_last_obs")
    original = model.get("_last_original_obs")
    if last is None or original is None:
        return False
    space = model["observation_space"]
    fits = all(observation in space for observation in iterate(batch_space(space), last))
    if not fits:
        return True
    return _lowest(last) < 0 <= _lowest(original)


def _lowest(observations: Any) -> float:
    parts = observations.values() if isinstance(observations, dict) else [observations]
    return float(min(part.min() for part in parts))


def _stack(observations: list[Any]) -> Any:
    if isinstance(observations[0], dict):
        return {key: np.stack([each[key] for each in observations]) for key in observations[0]}
    return np.stack(observations)
