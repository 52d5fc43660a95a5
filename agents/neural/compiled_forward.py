"""The seeker and the timing of `PlacementNetwork`, written again for numba.

Torch spends a single move on calling its operations, and a batch on placements that the chart has
ruled out. This goes position by position, over the open placements only. A test holds them equal.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from salvo_gym.agents.neural.board import ENEMY_PLANES, SHIP_FACTS
from salvo_gym.agents.neural.network import RELUCTANCE_TO_MOVE
from salvo_gym.agents.neural.placement_layers import LEAST_CHANCE, WINDOW_CELLS
from salvo_gym.agents.neural.placement_network import PING_HANDICAP
from salvo_gym.engine.native.cache import cache_for
from salvo_gym.engine.native.linking import HelperCompiler

Floats: TypeAlias = NDArray[np.float32]
Function = TypeVar("Function", bound=Callable[..., object])


class Linear(NamedTuple):
    weight: Floats
    bias: Floats


class Layer(NamedTuple):
    gather: Floats  # This and `spread` are empty without a neighbourhood.
    spread: Floats
    score: Floats
    length_power: Floats
    update: Floats
    broadcast: Linear


class Weights(NamedTuple):
    """Views of the network's tensors, under their own names."""

    context: Linear
    stem: Floats
    broadcast: Linear
    cell_bias: Floats  # Empty if there is none.
    layers: tuple[Layer, ...]
    surveys: int
    head: Floats
    log_sharpness: Floats
    ship_encoder: tuple[Linear, Linear]
    timing: Linear


class Matrices(NamedTuple):
    """Those of `Board`."""

    enemy_planes: Floats
    enemy_cells: Floats
    enemy_counts: Floats
    own_planes: Floats
    own_fleet: Floats
    flags: Floats
    traits: Floats
    position: Floats
    lengths: Floats
    window: Floats
    touches: Floats
    placements: NDArray[np.int64]  # A row for each on the board: its length, number, start, stride.
    cols: int
    volley: int  # 0 for a shot for each ship.


class Arrays(NamedTuple):
    """`Outputs`, with a row for each position."""

    attacks: Floats
    urges: Floats
    belief: Floats
    summary: Floats
    ships: Floats
    afloat: Floats


_OWN_FACTS, _LENGTH = 9, 5  # Of `SHIP_FACTS`: how many are a ship's own, and one of those.
# Unlike the engine's kernels, these allocate, and may reorder sums.
_OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract", "nnan", "nsz", "arcp"}}


def _entry(function: Function) -> Function:
    kernel = numba.njit(**_OPTIONS, nogil=True, no_cfunc_wrapper=True)(function)
    kernel._cache = cache_for(function)  # noqa: SLF001
    return cast(Function, kernel)


def _kernel(function: Function) -> Function:
    return cast(Function, register_jitable(**_OPTIONS, pipeline_class=HelperCompiler)(function))


@_entry
def forward(
    weights: Weights, board: Matrices, observations: NDArray[np.uint8], out: Arrays
) -> None:
    for row in range(len(observations)):
        channels = observations[row].astype(np.float32)
        corner = channels[:, 0].copy()  # A flag or a count fills its plane.
        flags, counts = corner @ board.flags, corner @ board.enemy_counts
        cells = board.enemy_cells @ channels
        features, context = _stem(weights, board, channels, flags[0], counts)
        for index, layer in enumerate(weights.layers):
            if index in (0, weights.surveys):
                water = cells[3 if index < weights.surveys else 0]
                placements = _open_placements(board, water, cells[1], counts)
            logs = _placement_layer(layer, board, placements, counts, features, context)
        _attacks(weights, board, features, logs, cells, out.attacks[row], out.belief[row])
        _copy(_summarise(features, context), out.summary[row])
        facts = _ship_facts(board, channels, flags, board.volley or round(sum(counts)))
        for ship in range(len(facts)):
            hidden = _dense(weights.ship_encoder[0], facts[ship], 0.0)
            _copy(_dense(weights.ship_encoder[1], hidden, 0.0), out.ships[row, ship])
            urge = _dense(weights.timing, out.ships[row, ship], -np.inf)[0]
            out.urges[row, ship], out.afloat[row, ship, 0] = (
                urge - RELUCTANCE_TO_MOVE,
                facts[ship, _LENGTH] > 0,
            )


@_kernel
def _stem(
    weights: Weights, board: Matrices, channels: Floats, phase: float, counts: Floats
) -> tuple[Floats, Floats]:
    ships = cells = inverses = 0.0
    for index, length in enumerate(board.lengths):
        ships, cells = ships + counts[index], cells + counts[index] * length
        inverses += counts[index] / length
    per_ship = 1 / max(ships, 1)
    sizes = np.log1p(ships) / 2, np.log1p(cells) / 2, np.log1p(inverses) / 2
    facts = (
        np.float64(phase),
        per_ship,
        *sizes,
        2 * inverses * per_ship,
        np.float64(board.traits[0, 0]),
        np.float64(board.traits[0, 1]),
    )
    context = _dense(weights.context, np.array(facts, np.float32), 0.0)
    planes, marks = (
        np.empty((ENEMY_PLANES, channels.shape[1]), np.float32),
        board.enemy_planes @ channels,
    )
    _copy(marks.ravel(), planes.ravel())
    _copy(board.position.ravel(), planes[len(marks) :].ravel())
    features, bias = weights.stem @ planes, _dense(weights.broadcast, context, -np.inf)
    for channel in range(len(weights.cell_bias)):
        biases = weights.cell_bias[channel, int(phase > 0)]
        for cell in range(features.shape[1]):
            features[channel, cell] += biases[cell // board.cols, cell % board.cols]
    for channel in range(len(features)):
        for cell in range(features.shape[1]):
            features[channel, cell] = max(features[channel, cell] + bias[channel], np.float32(0))
    return features, context


@_kernel
def _open_placements(
    board: Matrices, water: Floats, struck: Floats, counts: Floats
) -> NDArray[np.int64]:
    """The rows of `board.placements` that cover no water, and a cell that was never fired at."""
    found, size = np.empty(len(board.placements), np.int64), 0
    for row in range(len(board.placements)):
        index, start, stride = (
            board.placements[row, 0],
            board.placements[row, 2],
            board.placements[row, 3],
        )
        length, taken = board.lengths[index], np.float32(0)
        if counts[index]:
            for offset in range(int(length)):
                taken += length * water[start + offset * stride] + struck[start + offset * stride]
            found[size] = row
            size += taken < length
    return found[:size]


@_kernel
def _placement_layer(
    layer: Layer,
    board: Matrices,
    placements: NDArray[np.int64],
    counts: Floats,
    features: Floats,
    context: Floats,
) -> Floats:
    """Update `features`, and return the logs of the maps."""
    (width, cells), heads = features.shape, len(layer.score)
    if len(layer.gather):
        nearby = layer.spread @ (layer.gather @ features @ board.window)
        for channel in range(width):
            for cell in range(cells):
                features[channel, cell] += nearby[channel, cell] / np.float32(WINDOW_CELLS)
    maps = (layer.update.shape[1] - width) // 2
    inputs, logs = (
        np.zeros((width + 2 * maps, cells), np.float32),
        np.empty((maps, cells), np.float32),
    )
    _copy(features.ravel(), inputs.ravel())
    scores = layer.score @ features
    for head in range(heads):
        weights = _attend(board, placements, scores[head], counts, layer.length_power[head])
        chances, touched = inputs[width + head], inputs[width + maps - heads + head]
        for place, row in enumerate(placements):
            start, stride = board.placements[row, 2], board.placements[row, 3]
            for offset in range(int(board.lengths[board.placements[row, 0]])):
                chances[start + offset * stride] += weights[place]
            if maps > heads:
                weight, touches = weights[place], board.touches[board.placements[row, 1]]
                for cell in range(cells):
                    touched[cell] += weight * touches[cell]
    for index in range(maps):
        for cell in range(cells):
            logs[index, cell] = np.log(inputs[width + index, cell] + np.float32(LEAST_CHANCE))
            inputs[width + maps + index, cell] = logs[index, cell] / 2
    update, bias = (
        layer.update @ inputs,
        _dense(layer.broadcast, _summarise(features, context), -np.inf),
    )
    for channel in range(width):
        for cell in range(cells):
            features[channel, cell] += max(update[channel, cell] + bias[channel], np.float32(0))
    return logs


@_kernel
def _attend(
    board: Matrices,
    placements: NDArray[np.int64],
    scores: Floats,
    counts: Floats,
    length_power: float,
) -> Floats:
    """A softmax over each length's placements, times its ships."""
    weights = np.zeros(len(placements), np.float32)
    peaks, totals = np.full(len(counts), -np.inf, np.float32), np.zeros(len(counts), np.float32)
    for place, row in enumerate(placements):
        index, start, stride = (
            board.placements[row, 0],
            board.placements[row, 2],
            board.placements[row, 3],
        )
        for offset in range(int(board.lengths[index])):
            weights[place] += scores[start + offset * stride]
        peaks[index] = max(peaks[index], weights[place])
    for place, row in enumerate(placements):
        weights[place] = np.exp(weights[place] - peaks[board.placements[row, 0]])
        totals[board.placements[row, 0]] += weights[place]
    for index, length in enumerate(board.lengths):
        totals[index] = counts[index] * (length / 3) ** length_power / max(totals[index], 1)
    for place, row in enumerate(placements):
        weights[place] *= totals[board.placements[row, 0]]
    return weights


@_kernel
def _attacks(
    weights: Weights,
    board: Matrices,
    features: Floats,
    logs: Floats,
    cells: Floats,
    logits: Floats,
    belief: Floats,
) -> None:
    head, size = weights.head @ features, len(belief)
    sharpness, expected = weights.log_sharpness, np.empty(size, np.float32)
    shot, finds, touch = np.exp(sharpness[0]), np.exp(sharpness[1]), np.exp(sharpness[2])
    for cell in range(size):
        belief[cell] = logs[0, cell] + head[0, cell]
        log_chance = min(belief[cell], np.float32(0)) - np.log1p(np.exp(-abs(belief[cell])))
        logits[cell] = head[1, cell] + shot * log_chance
        expected[cell] = np.exp(log_chance) * max(
            1 - cells[0, cell] - cells[1, cell] - cells[2, cell], 0
        )
    if len(logits) > size:
        worth = board.window @ expected
        for cell in range(size):
            worth[cell] = finds * np.log(worth[cell] + np.float32(1e-4)) + touch * logs[-1, cell]
        best = max(worth)
        for cell in range(size):
            logits[size + cell] = head[2, cell] + worth[cell] - best - PING_HANDICAP


@_kernel
def _ship_facts(board: Matrices, channels: Floats, flags: Floats, volley: int) -> Floats:
    """As `Board.own_ships` gives them."""
    marks, fleet = board.own_planes @ channels, board.own_fleet @ channels
    facts = np.zeros((len(fleet), SHIP_FACTS), np.float32)
    rim, ships = board.position[0, 0], 0
    for ship in range(len(fleet)):
        cells, own = fleet[ship], facts[ship]
        for mark in range(4):
            own[mark] = _dot(cells, marks[mark + 1]) / 4
        length, hits = _dot(cells, cells), 4 * own[0]
        own[4], own[_LENGTH], own[6] = _dot(cells, rim) / 4, length / 4, (length - hits) / 4
        own[7], own[8] = hits > 0, length > 0 and length - hits <= volley
        ships += int(length > 0)
    shared = np.zeros(SHIP_FACTS - _OWN_FACTS, np.float32)
    for mark in range(len(marks)):
        shared[mark] = 2 * _dot(marks[mark], marks[mark]) / marks.shape[1]
    shared[5], shared[6] = flags[1], flags[2]
    for ship in range(len(fleet)):
        for place, fact in enumerate((3, 6, 7)):
            shared[7 + place] += facts[ship, fact] / 2
    shared[10], shared[11], shared[12] = ships / 4, 2 / max(ships, 1), ships == 1
    for ship in range(len(fleet)):
        _copy(shared, facts[ship, _OWN_FACTS:])
    return facts


@_kernel
def _summarise(features: Floats, context: Floats) -> Floats:
    summary = np.zeros(len(features) + len(context), np.float32)
    for channel in range(len(features)):
        total = np.float32(0)
        for cell in range(features.shape[1]):
            total += features[channel, cell]
        summary[channel] = total / features.shape[1]
    _copy(context, summary[len(features) :])
    return summary


@_kernel
def _dense(layer: Linear, inputs: Floats, least: float) -> Floats:
    """With 0 as `least`, a ReLU follows."""
    result = np.empty(len(layer.bias), np.float32)
    for index in range(len(result)):
        result[index] = max(_dot(layer.weight[index], inputs) + layer.bias[index], least)
    return result


@_kernel
def _dot(one: Floats, other: Floats) -> np.float32:
    total = np.float32(0)
    for index in range(len(one)):
        total += one[index] * other[index]
    return total


@_kernel
def _copy(source: Floats, target: Floats) -> None:
    """Assigning to a slice takes seconds to compile."""
    for index in range(len(source)):
        target[index] = source[index]
