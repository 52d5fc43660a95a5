"""The network of the `-v0` agents: a tower for each side's waters, tied to one set of rules."""

from collections.abc import Callable
from dataclasses import fields

import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool2d, logsigmoid, one_hot

from salvo_gym.agents.neural.geometry import fixed
from salvo_gym.agents.neural.network import (
    RELUCTANCE_TO_MOVE,
    Network,
    Outputs,
    Values,
    perceptron,
)
from salvo_gym.agents.neural.shapes import TowerShape
from salvo_gym.agents.neural.towers import SUMMARY_SIZE, ConvTower, DenseTower, Tower
from salvo_gym.engine.channels import channel_names
from salvo_gym.engine.rules import Rules
from salvo_gym.envs.features import compact_weights

# How sharply a new policy follows its own belief. PPO adjusts both.
_FIRE_SHARPNESS = 3.0
_PING_SHARPNESS = 6.0
# A new policy pings unless a shot has about an even chance.
_PING_HANDICAP = 2.0
_EXPLORED = [f"enemy_{mark}" for mark in ("miss", "hit", "sunk", "stale_hit", "clear", "contact")]
# The attack tower's maps. Without sonar it lacks the last.
_BELIEF, _SHOT_PREFERENCE, _PING_PREFERENCE = range(3)
# The hideout tower's maps: the turns unseen and a preference, each for "H" and for "V".
_HIDEOUT_MAPS = 4
_POSITION_PLANES = 2


class TowerNetwork(Network):
    shape: TowerShape

    def __init__(self, rules: Rules, shape: TowerShape) -> None:
        super().__init__(rules, shape)
        names = channel_names(rules)

        def channels(wanted: Callable[[str], bool]) -> Tensor:
            indices = torch.tensor([index for index, name in enumerate(names) if wanted(name)])
            return fixed(indices)

        self._ships = channels(lambda name: name.startswith("own_ship"))
        self._marks = channels(lambda name: name.startswith("own_") and "ship" not in name)
        self._own_hits = names.index("own_hit")
        self._enemy = channels(lambda name: not name.startswith(("own_", "reposition")))
        self._explored = channels(lambda name: name in _EXPLORED)

        self._position, self._rim = _fixed_planes(rules)
        self._enemy_encoding = fixed(self._encoding(names))  # (planes, enemy channels)

        attack_maps = 3 if rules.sonar else 2
        self.attack = self._tower(len(self._enemy_encoding), attack_maps, shape.depth)
        self.log_sharpness = nn.Parameter(torch.tensor([_FIRE_SHARPNESS, _PING_SHARPNESS]).log())
        tallies_per_ship = len(self._marks) + 4  # `_tallies` lists them.
        tallies = len(names) + len(self._ships) * tallies_per_ship + 1
        self.critic = perceptron(tallies + SUMMARY_SIZE, 4 * shape.width, 2)
        if self.movable_ships:
            self.timing = perceptron(tallies, 4 * shape.width, self.movable_ships)
            planes = len(self._marks) + self.movable_ships + 5  # `_score_destinations` lists them.
            self.hideout = self._tower(planes, _HIDEOUT_MAPS, shape.hideout_depth)
            self.register_buffer("hiding_sharpness", torch.tensor(1.0))

    def forward(self, observations: Tensor) -> Outputs:
        planes = observations.float()
        enemy = planes.index_select(1, self._enemy)
        if self.shape.encoding == "compact":
            enemy = torch.einsum("pc,bcij->bpij", self._enemy_encoding, enemy)
        maps, summary = self.attack(self._with_position(enemy))
        tallies = self._tallies(planes)
        if self.movable_ships:
            move_logits = self.timing(tallies) - RELUCTANCE_TO_MOVE
        else:
            move_logits = tallies[:, :0]  # No columns.
        return Outputs(
            attacks=self._attack_logits(planes, maps),
            move_logits=move_logits,
            belief=maps[:, _BELIEF],
            features=(tallies, summary),
        )

    def values(self, outputs: Outputs) -> Values:
        game, win_logit = self.critic(torch.cat(outputs.features, 1)).unbind(1)
        return Values(game, win_logit, races=None)

    def for_rules(self, rules: Rules) -> "TowerNetwork":
        differences = []
        for option in fields(rules):
            # They are compared as text, since `sonar=1` is not `sonar=True`.
            trained = repr(getattr(self.rules, option.name))
            asked = repr(getattr(rules, option.name))
            if trained != asked:
                differences.append(f"{option.name}={trained}, not {asked}")
        if differences:
            raise ValueError(f"was trained for other rules: {'; '.join(differences)}")
        return self

    def _score_destinations(
        self, observations: Tensor, ships: Tensor, allowed: Tensor
    ) -> tuple[Tensor, Tensor]:
        planes = observations.float()
        count, _, rows, cols = planes.shape
        fleet = planes[:, self._ships]
        moving = fleet[torch.arange(count), ships][:, None]
        others = fleet.sum(1, keepdim=True) - moving
        # Which ship is moving, and whether any other is afloat. Each becomes a plane.
        facts = torch.cat([one_hot(ships, self.movable_ships), others.amax((2, 3))], 1)
        inputs = [
            planes[:, self._marks],
            moving,
            others,
            allowed.view(count, 2, rows, cols),
            facts[:, :, None, None].expand(-1, -1, rows, cols),
        ]
        maps, _ = self.hideout(self._with_position(torch.cat(inputs, 1)))
        turns, preference = maps.reshape(count, 2, -1).unbind(1)
        return turns, preference

    def _attack_logits(self, planes: Tensor, maps: Tensor) -> Tensor:
        """A learned preference plus a term from the belief, so the policy improves with that."""
        belief = maps[:, _BELIEF].detach()
        fire_sharpness, ping_sharpness = self.log_sharpness.exp()
        fire: Tensor = maps[:, _SHOT_PREFERENCE] + fire_sharpness * logsigmoid(belief)
        if not self.rules.sonar:
            return fire
        unexplored = 1 - planes.index_select(1, self._explored).sum(1, keepdim=True)
        expected = belief.sigmoid().view_as(unexplored) * unexplored
        finds = avg_pool2d(expected, 3, stride=1, padding=1, divisor_override=1).flatten(1)
        # Like the shots' term, this is at most 0, and that for the best window.
        share = (finds + 1e-4) / (finds.amax(1, keepdim=True) + 1e-4)
        ping = maps[:, _PING_PREFERENCE] + ping_sharpness * share.log() - _PING_HANDICAP
        return torch.cat([fire, ping], 1)

    def _tallies(self, planes: Tensor) -> Tensor:
        """Shape `(batch, tallies)`: counts that tell who is ahead, and each own ship's state."""
        cells = planes.flatten(2)
        fleet = cells.index_select(1, self._ships)
        marks = cells.index_select(1, self._marks)
        rim = self._rim.expand(cells.shape[0], 1, -1)
        overlaps = fleet @ torch.cat([marks, rim], 1).transpose(1, 2)
        intact = (fleet * (1 - cells[:, self._own_hits, None])).sum(2)
        afloat = intact.clamp(max=1)
        tallies = [
            cells.mean(2).sqrt(),  # For each channel.
            overlaps.flatten(1) / 4,  # For each ship, its cells on each mark and on the rim.
            intact / 4,  # For each ship, as are the next two.
            afloat,
            intact == 1,
            afloat.sum(1, keepdim=True) == 1,
        ]
        return torch.cat(tallies, 1)

    def _with_position(self, planes: Tensor) -> Tensor:
        return torch.cat([planes, self._position.expand(planes.shape[0], -1, -1, -1)], 1)

    def _tower(self, channels: int, maps: int, depth: int) -> Tower:
        inputs = channels + _POSITION_PLANES
        if self.shape.body == "mlp":
            return DenseTower(inputs, maps, self.shape.width, depth, self.rules.cells)
        return ConvTower(inputs, maps, self.shape.width, depth)

    def _encoding(self, names: tuple[str, ...]) -> Tensor:
        if self.shape.encoding == "planes":
            return torch.eye(len(self._enemy))
        weights = torch.tensor(compact_weights(names), dtype=torch.float32)[:, self._enemy]
        return weights[weights.any(1)]


def _fixed_planes(rules: Rules) -> tuple[Tensor, Tensor]:
    """The position planes, as `(2, rows, cols)`, and the rim, as `(cells,)`.

    The first position plane is all 1, so that a padded convolution finds the edge. The second is
    a chessboard.
    """
    row, col = torch.meshgrid(torch.arange(rules.rows), torch.arange(rules.cols), indexing="ij")
    position = torch.stack([row >= 0, (row + col) % 2 == 0])
    rim = (row % (rules.rows - 1) == 0) | (col % (rules.cols - 1) == 0)
    return fixed(position.float()), fixed(rim.flatten().float())
