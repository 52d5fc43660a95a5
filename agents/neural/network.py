"""The network behind every PPO agent. It sees the observation and the mask, and nothing else.

A move is chosen in two steps: a shot, a ping or a ship to move; then, for a ship, where to. The
attack reads the enemy's waters, and the hideout tower, which runs only for that second step,
reads the player's own.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, logsigmoid, one_hot

from salvo_gym.agents.neural.towers import SUMMARY_SIZE, ConvTower, DenseTower, Tower
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.rules import Rules
from salvo_gym.envs.compact import compact_weights
from salvo_gym.schema import Section

IMPOSSIBLE = -1e9

# How sharply a new policy follows its own belief. PPO adjusts both.
_FIRE_SHARPNESS, _PING_SHARPNESS = 3.0, 6.0
# A new policy pings unless a shot has about an even chance.
_PING_HANDICAP = 2.0
# Keeps a new policy from spending its one reposition on the first few turns.
_RELUCTANCE_TO_MOVE = 5.0
_EXPLORED = [f"enemy_{mark}" for mark in ("miss", "hit", "sunk", "stale_hit", "clear", "contact")]


class NetworkShape(Section):
    width: int = Field(default=24, ge=1, le=256)
    depth: int = Field(default=4, ge=1, le=24)
    hideout_depth: int = Field(default=6, ge=1, le=24)
    body: Literal["convolutional", "mlp"] = "convolutional"
    encoding: Literal["planes", "compact"] = "planes"


class Assessment(NamedTuple):
    """The network's view of a batch of positions."""

    choices: Tensor  # Log-probabilities of each shot, each ping, then each ship to move.
    belief: Tensor  # For each cell, the logit of a ship lying there.
    tallies: Tensor  # These two are what the critic reads.
    summary: Tensor


class Verdict(NamedTuple):
    value: Tensor
    win_logit: Tensor


class Hideouts(NamedTuple):
    """For one ship in each position, over its "H" and then its "V" destinations."""

    log_probs: Tensor
    turns: Tensor  # How much longer than the average destination it stays hidden.


class SalvoNetwork(nn.Module):
    backdrop: Tensor
    enemy_encoding: Tensor
    hiding_sharpness: Tensor

    def __init__(self, rules: Rules, shape: NetworkShape) -> None:
        super().__init__()
        self.rules, self.shape = rules, shape
        self.attack_actions = (1 + bool(rules.sonar)) * rules.cells
        self.movable_ships = len(rules.fleet) if rules.reposition else 0

        names = channel_names(rules)

        def channels(wanted: Callable[[str], bool]) -> Tensor:
            indices = torch.tensor([index for index, name in enumerate(names) if wanted(name)])
            return nn.Buffer(indices, persistent=False)

        self._ships = channels(lambda name: name.startswith("own_ship"))
        self._marks = channels(lambda name: name.startswith("own_") and "ship" not in name)
        self._own_hits = names.index("own_hit")
        self._enemy = channels(lambda name: not name.startswith(("own_", "reposition")))
        self._explored = channels(lambda name: name in _EXPLORED)

        self.register_buffer("backdrop", _backdrop(rules), persistent=False)
        self.register_buffer("enemy_encoding", self._encoding(names), persistent=False)
        self.attack = self._tower(len(self.enemy_encoding), 2 + bool(rules.sonar), shape.depth)
        self.log_sharpness = nn.Parameter(torch.tensor([_FIRE_SHARPNESS, _PING_SHARPNESS]).log())
        tallies = len(names) + len(self._ships) * (len(self._marks) + 4) + 1
        self.critic = _perceptron(tallies + SUMMARY_SIZE, 4 * shape.width, 2)
        if self.movable_ships:
            self.timing = _perceptron(tallies, 4 * shape.width, self.movable_ships)
            inputs = len(self._marks) + self.movable_ships + 5
            self.hideout = self._tower(inputs, 4, shape.hideout_depth)
            self.register_buffer("hiding_sharpness", torch.tensor(1.0))

    def forward(self, observations: Tensor, masks: Tensor) -> Assessment:
        planes = observations.float()
        enemy = planes.index_select(1, self._enemy)
        if self.shape.encoding == "compact":
            enemy = torch.einsum("pc,bcij->bpij", self.enemy_encoding, enemy)
        maps, summary = self.attack(self._on_backdrop(enemy))
        logits = self._attack_logits(planes, maps)
        choices = logits.masked_fill(~masks[:, : self.attack_actions], IMPOSSIBLE).log_softmax(1)
        tallies = self._tallies(planes)
        if self.movable_ships:
            can_move = self.destination_masks(masks).view(torch.uint8).amax(2).bool()
            urges = self.timing(tallies) - _RELUCTANCE_TO_MOVE
            choices = torch.cat([choices, urges.masked_fill(~can_move, IMPOSSIBLE)], 1)
            choices = choices.log_softmax(1)
        return Assessment(choices, maps[:, 0], tallies, summary)

    def judge(self, assessment: Assessment) -> Verdict:
        """The critic runs apart, since a move doesn't need it."""
        inputs = torch.cat([assessment.tallies, assessment.summary], 1)
        return Verdict(*self.critic(inputs).unbind(1))

    def hideouts(self, observations: Tensor, ships: Tensor, allowed: Tensor) -> Hideouts:
        """`allowed` is each position's row of `destination_masks` for its ship."""
        planes = observations.float()
        count, _, rows, cols = planes.shape
        fleet = planes[:, self._ships]
        moving = fleet[torch.arange(count), ships][:, None]
        others = fleet.sum(1, keepdim=True) - moving
        facts = torch.cat([one_hot(ships, self.movable_ships), others.amax((2, 3))], 1)
        inputs = [
            planes[:, self._marks],
            moving,
            others,
            allowed.view(count, 2, rows, cols),
            facts[:, :, None, None].expand(-1, -1, rows, cols),
        ]
        maps, _ = self.hideout(self._on_backdrop(torch.cat(inputs, 1)))
        turns, preference = maps.reshape(count, 2, -1).unbind(1)
        turns = centred(turns, allowed)
        logits = self.hiding_sharpness * turns.detach() + preference
        return Hideouts(logits.masked_fill(~allowed, IMPOSSIBLE).log_softmax(1), turns)

    def destination_masks(self, masks: Tensor) -> Tensor:
        """Shape `(batch, ships, 2 * cells)`."""
        return torch.unflatten(masks[:, self.attack_actions :], 1, (self.movable_ships, -1))

    def use_bfloat16(self, is_on: bool) -> None:
        for module in self.modules():
            if isinstance(module, Tower):
                module.use_bfloat16 = is_on

    def _attack_logits(self, planes: Tensor, maps: Tensor) -> Tensor:
        """A learned preference on top of the belief, so that a better belief plays better."""
        belief = maps[:, 0].detach()
        fire_sharpness, ping_sharpness = self.log_sharpness.exp()
        fire: Tensor = maps[:, 1] + fire_sharpness * logsigmoid(belief)
        if not self.rules.sonar:
            return fire
        unexplored = 1 - planes.index_select(1, self._explored).sum(1, keepdim=True)
        expected = belief.sigmoid().view_as(unexplored) * unexplored
        finds = avg_pool2d(expected, 3, 1, 1, divisor_override=1).flatten(1)
        # Like the shots' term, this is at most 0, and that for the best window.
        share = (finds + 1e-4) / (finds.amax(1, keepdim=True) + 1e-4)
        return torch.cat([fire, maps[:, 2] + ping_sharpness * share.log() - _PING_HANDICAP], 1)

    def _tallies(self, planes: Tensor) -> Tensor:
        """Counts that tell how the race stands, and how each own ship is faring."""
        cells = planes.flatten(2)
        fleet = cells.index_select(1, self._ships)
        marks = cells.index_select(1, self._marks)
        rim = self.backdrop[2].flatten().expand(len(cells), 1, -1)
        overlaps = fleet @ torch.cat([marks, rim], 1).transpose(1, 2)
        intact = (fleet * (1 - cells[:, self._own_hits, None])).sum(2)
        afloat = intact.clamp(max=1)
        tallies = [
            cells.mean(2).sqrt(),
            overlaps.flatten(1) / 4,
            intact / 4,
            afloat,
            intact == 1,
            afloat.sum(1, keepdim=True) == 1,
        ]
        return torch.cat(tallies, 1)

    def _on_backdrop(self, planes: Tensor) -> Tensor:
        return torch.cat([planes, self.backdrop[:2].expand(len(planes), -1, -1, -1)], 1)

    def _tower(self, channels: int, maps: int, depth: int) -> Tower:
        sizes = (channels + 2, maps, self.shape.width, depth)
        return (
            DenseTower(*sizes, self.rules.cells) if self.shape.body == "mlp" else ConvTower(*sizes)
        )

    def _encoding(self, names: tuple[str, ...]) -> Tensor:
        if self.shape.encoding == "planes":
            return torch.eye(len(self._enemy))
        weights = torch.tensor(compact_weights(names), dtype=torch.float32)[:, self._enemy]
        return weights[weights.any(1)]


def centred(values: Tensor, allowed: Tensor) -> Tensor:
    """Each row less its mean over the allowed entries."""
    return values - (values * allowed).sum(1, keepdim=True) / allowed.sum(1, keepdim=True).clamp(1)


def _perceptron(inputs: int, hidden: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, hidden),
        nn.ReLU(),
        nn.Linear(hidden, hidden),
        nn.ReLU(),
        nn.Linear(hidden, outputs),
    )


def _backdrop(rules: Rules) -> Tensor:
    """Fixed planes: the board, by which a convolution finds the edge; a chessboard; the rim."""
    row, col = torch.meshgrid(torch.arange(rules.rows), torch.arange(rules.cols), indexing="ij")
    rim = (row % (rules.rows - 1) == 0) | (col % (rules.cols - 1) == 0)
    return torch.stack([row >= 0, (row + col) % 2 == 0, rim]).float()
