"""A placement network's first step without a gradient, by compiled code that shares its weights."""

from weakref import WeakKeyDictionary

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from salvo_gym.agents.neural.board import placement_cells
from salvo_gym.agents.neural.compiled_forward import (
    Arrays,
    Floats,
    Layer,
    Linear,
    Matrices,
    Weights,
    forward,
)
from salvo_gym.agents.neural.network import Network, Outputs
from salvo_gym.agents.neural.placement_layers import CONTEXT, PlacementLayer
from salvo_gym.agents.neural.placement_network import PlacementNetwork

_ARGUMENTS: WeakKeyDictionary[Network, tuple[list[int], Weights, Matrices]] = WeakKeyDictionary()


def can_run(network: Network) -> bool:
    return isinstance(network, PlacementNetwork) and network.seeker.head.weight.is_cpu


def outputs(network: Network, observations: Tensor) -> Outputs:
    attacks, urges, belief, *features = map(torch.from_numpy, _run(network, observations.numpy()))
    return Outputs(attacks, urges[:, : network.movable_ships], belief, tuple(features))


def first_steps(
    network: Network,
    observations: NDArray[np.uint8],
    masks: NDArray[np.bool_],
    draws: Floats | None,
) -> NDArray[np.int64]:
    """What `MoveDistribution` chooses first: an attack, or a number beyond them for a ship."""
    found, planes = _run(network, observations), network.rules.actions
    may_attack, may_move = masks[:, : planes.attacks], planes.destinations(masks).any(axis=(2, 3))
    logits = np.where(may_attack, found.attacks, -1e9)
    attacks = np.exp(logits - logits.max(axis=1, keepdims=True))
    attacks *= may_attack / attacks.sum(axis=1, keepdims=True)
    ships = np.exp(found.urges[:, : planes.ships].clip(-80, 80)) * may_move
    if draws is not None:
        cumulative = np.concatenate([attacks, ships], axis=1).cumsum(axis=1)
        return np.asarray((cumulative < (1 - draws[:, :1]) * cumulative[:, -1:]).sum(axis=1))
    by_plane = attacks.reshape(len(masks), -1, planes.cells)
    kinds = np.concatenate([by_plane.sum(axis=2), ships], axis=1).argmax(axis=1)
    is_attack = kinds < by_plane.shape[1]
    plane = logits.reshape(by_plane.shape)[np.arange(len(masks)), kinds * is_attack]
    cells = (plane >= plane.max(axis=1, keepdims=True) - network.tie_margin).argmax(axis=1)
    return np.where(is_attack, kinds * planes.cells + cells, planes.attacks)


def _run(network: Network, observations: NDArray[np.uint8]) -> Arrays:
    assert isinstance(network, PlacementNetwork)
    addresses = _addresses([network.seeker, network.ship_encoder, network.timing])
    if network not in _ARGUMENTS or _ARGUMENTS[network][0] != addresses:
        _ARGUMENTS[network] = addresses, _weights(network), _matrices(network)
    _, weights, matrices = _ARGUMENTS[network]
    rules, count = network.rules, len(observations)
    ships, hidden = len(rules.fleet), weights.timing.weight.shape[1]
    summary = network.shape.width + CONTEXT
    shapes = (
        (rules.actions.attacks,),
        (ships,),
        (rules.cells,),
        (summary,),
        (ships, hidden),
        (ships, 1),
    )
    found = Arrays(*(np.empty((count, *shape), np.float32) for shape in shapes))
    planes = observations.reshape(count, len(matrices.flags), rules.cells)
    forward(weights, matrices, np.ascontiguousarray(planes, np.uint8), found)
    return found


def _addresses(modules: list[nn.Module]) -> list[int]:
    """They change when a weight is moved or replaced. `parameters()` is too slow for each move."""
    found: list[int] = []
    while modules:
        module = modules.pop()
        modules += [child for child in module._modules.values() if child is not None]  # noqa: SLF001
        found += [each.data_ptr() for each in module._parameters.values() if each is not None]  # noqa: SLF001
    return found


def _array(tensor: Tensor) -> Floats:
    return tensor.detach().numpy()


def _linear(layer: nn.Module) -> Linear:
    return Linear(_array(layer.get_parameter("weight")), _array(layer.get_parameter("bias")))


def _layer(layer: nn.Module) -> Layer:
    assert isinstance(layer, PlacementLayer)
    near = layer.neighbourhood
    mixing = [torch.zeros(0, 0)] * 2 if near is None else [near.gather.weight, near.spread.weight]
    tensors = *mixing, layer.score.weight, layer.length_power.view(-1), layer.update.weight
    gather, spread, score, length_power, update = map(_array, tensors)
    return Layer(gather, spread, score, length_power, update, _linear(layer.broadcast))


def _weights(network: PlacementNetwork) -> Weights:
    seeker, tower = network.seeker, network.seeker.tower
    return Weights(
        _linear(tower.context),
        _array(tower.stem.weight),
        _linear(tower.broadcast),
        _array(torch.zeros(0, 0, 0, 0) if tower.cell_bias is None else tower.cell_bias),
        tuple(map(_layer, tower.layers)),
        seeker.surveys,
        _array(seeker.head.weight),
        _array(seeker.log_sharpness),
        (_linear(network.ship_encoder[0]), _linear(network.ship_encoder[2])),
        _linear(network.timing),
    )


def _matrices(network: PlacementNetwork) -> Matrices:
    rules, board = network.rules, network.board
    placements = [
        (
            index,
            2 * rules.cells * index + number,
            cells[0],
            cells[-1] - cells[-2] if length > 1 else 1,
        )
        for index, length in enumerate(sorted(set(rules.fleet)))
        for number, cells in enumerate(placement_cells(rules, length).tolist())
        if cells[0] >= 0
    ]
    arrays = {
        name: _array(tensor.contiguous())
        for name, tensor in board.named_buffers()
        if name in Matrices._fields
    }
    volley = 0 if rules.volley is True else max(rules.volley, 1)
    return Matrices(**arrays, placements=np.array(placements), cols=rules.cols, volley=volley)
