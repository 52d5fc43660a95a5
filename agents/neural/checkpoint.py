"""The checkpoint format: a folder with `weights.safetensors` and `agent.json`."""

import os
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import torch

from salvo_gym.agents.neural.agent import DuelPPOAgent, PPOAgent
from salvo_gym.agents.neural.bodies import new_network
from salvo_gym.agents.neural.network import Network
from salvo_gym.agents.neural.shapes import NetworkShape
from salvo_gym.agents.neural.tensor_files import load_tensors, save_tensors
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.fleets import check_fleet
from salvo_gym.engine.rules import Rules
from salvo_gym.files import MEGABYTE, check_format, read_json, write_json
from salvo_gym.players.stored import BEST, DESCRIPTION, LATEST, RUN_CONFIG, WEIGHTS
from salvo_gym.schema import Section, validated

FORMAT = 3


class Description(Section):
    """What `agent.json` holds."""

    format: int
    rules: dict[str, Any]
    channel_names: list[str]
    network: NetworkShape
    plays: Literal["greedily", "by sampling"]
    estimates_wins: bool
    fleet: list[list[int | str]] | None = None
    training: dict[str, Any]


def save_agent(
    agent: PPOAgent, folder: str | os.PathLike[str], training: dict[str, Any] | None = None
) -> None:
    """Write a checkpoint, with any JSON values in `training` as a record of its training."""
    network = agent.network
    description = Description(
        format=FORMAT,
        rules=network.rules.to_json(),
        channel_names=list(channel_names(network.rules)),
        network=network.shape,
        plays="greedily" if agent.greedy else "by sampling",
        estimates_wins=isinstance(agent, DuelPPOAgent),
        fleet=[list(placement) for placement in agent.fleet] if agent.fleet else None,
        training=training or {},
    )
    save_tensors(Path(folder, WEIGHTS), network.state_dict())
    write_json(Path(folder, DESCRIPTION), description.model_dump())


def load_agent(path: str | os.PathLike[str]) -> PPOAgent:
    """Read a checkpoint: its folder, either file in it, or a run, which gives its best weights."""
    folder = checkpoint_folder(Path(path))
    description = read_description(folder)
    try:
        rules = Rules.of(**description.rules)
        fleet = None if description.fleet is None else check_fleet(rules, description.fleet)
    except ValueError as error:
        raise ValueError(
            f"The checkpoint {folder} has bad rules, or a bad fleet. {error}"
        ) from error
    if tuple(description.channel_names) != channel_names(rules):
        raise ValueError(f"The checkpoint {folder} names other channels than its rules have.")
    # A new network draws its first weights, which must not move the caller's generator on.
    with torch.random.fork_rng(devices=[]):
        network = new_network(rules, description.network)
    _load_weights(network, folder)
    kind = DuelPPOAgent if description.estimates_wins else PPOAgent
    return kind(
        network,
        greedy=description.plays == "greedily",
        name=f"The agent {folder.name!r}",
        fleet=fleet,
    )


def _load_weights(network: Network, folder: Path) -> None:
    weights = load_tensors(folder / WEIGHTS, "the weights")
    expected_shapes = {name: tensor.shape for name, tensor in network.state_dict().items()}
    stored_shapes = {name: tensor.shape for name, tensor in weights.items()}
    if stored_shapes != expected_shapes:
        raise ValueError(f"The weights in {folder} don't fit the network in its {DESCRIPTION}.")
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise ValueError(f"The weights in {folder} are not all finite numbers.")
    network.load_state_dict(weights)


def load_shipped(name: str) -> PPOAgent:
    """Read a checkpoint that comes with Salvo."""
    # It is copied since the package may be a zip, and 3.11's `as_file` can't extract a folder.
    shipped = files("salvo_gym.checkpoints") / name
    with TemporaryDirectory() as temporary:
        folder = Path(temporary, name)
        folder.mkdir()
        for part in (DESCRIPTION, WEIGHTS):
            (folder / part).write_bytes((shipped / part).read_bytes())
        return load_agent(folder)


def read_description(folder: Path) -> Description:
    path = folder / DESCRIPTION
    document = read_json(path, "the checkpoint", 16 * MEGABYTE)
    check_format(document, FORMAT, str(path))
    return validated(Description, document, f"The checkpoint {path}")


def checkpoint_folder(path: Path) -> Path:
    """The checkpoint that a path means: its folder, either file in it, or a run's best."""
    if path.name in (WEIGHTS, DESCRIPTION):
        return path.parent
    if path.is_file():
        raise ValueError(f"{path} is not a checkpoint, a folder with {DESCRIPTION} and {WEIGHTS}.")
    if (path / BEST / DESCRIPTION).exists():
        return path / BEST
    runs = [str(found.parents[1]) for found in sorted(path.glob(f"*/{BEST}/{DESCRIPTION}"))]
    if runs and not (path / DESCRIPTION).exists():
        raise ValueError(f"{path} holds runs, and is not one. Choose from: {', '.join(runs)}.")
    if (path / RUN_CONFIG).exists():
        raise ValueError(
            f"The run {path} has no best weights yet. Resume it, or give {path / LATEST}."
        )
    return path
