"""The rules again, slowly, in plain Python. It shares no code with the engine.

A player's knowledge is never stored: it is worked out afresh from the events that the player saw.
"""

from dataclasses import dataclass, field
from itertools import product

import numpy as np

LONGEST_THERMOMETER = 32


def cells_of(placement, length):
    row, col, orientation = placement
    if orientation == "H":
        return {(row, col + step) for step in range(length)}
    return {(row + step, col) for step in range(length)}


def listed(cells):
    return [list(cell) for cell in sorted(cells)]


@dataclass
class Evidence:
    """What one player's moves have shown of the other's waters."""

    fired: set = field(default_factory=set)
    misses: set = field(default_factory=set)
    hits: set = field(default_factory=set)
    sunk: set = field(default_factory=set)
    scanned: set = field(default_factory=set)
    contacts: set = field(default_factory=set)
    stale_hits: set = field(default_factory=set)
    stale_scanned: set = field(default_factory=set)
    stale_contacts: set = field(default_factory=set)
    named_sunk: set = field(default_factory=set)
    sinkings: int = 0
    pings: int = 0
    has_moved: bool = False


class Oracle:
    def __init__(self, rules, fleets, first, solo=False, seeded=None):
        """A player whose fleet is empty places one, and may fall back on the `seeded` one."""
        self.first, self.seeded = first, seeded
        self.rules, self.solo = rules, solo
        self.board = set(product(range(rules.rows), range(rules.cols)))
        self.fleets = [list(fleet) for fleet in fleets]
        self.events = []
        self.fired_by = [set(), set()]
        self.has_moved = [False, False]
        self.passes = [0, 0]
        self.turns = [0, 0]
        self.winner = None
        self.moves = self._every_move()
        self._begin_play()

    def play(self, action):
        """Make the move with that number, and return its event."""
        me, enemy = self.player, 1 - self.player
        kind, *details = self.moves[action]
        if self.is_placing(me):
            return self._place(me, kind, *details)
        if not self._referee(me)(kind, *details):
            self.passes[me] += 1
            event = {"move": "pass"}
        else:
            event = {"fire": self._fire, "sonar": self._ping, "reposition": self._move}[kind](
                *details
            )
        self.events.append({"player": me, **event})
        if event["move"] != "reposition":
            self.turns[me] += 1
            is_hit = event.get("result") in ("hit", "sunk")
            self.shots_left -= not (is_hit and self.rules.extra_shot)
            self.has_shot = True
        if not self.afloat(enemy):
            self.winner, self.player = me, None
        elif self.passes[me] == len(self.board):
            self.winner, self.player = enemy, None
        elif self.shots_left == 0:
            self._begin_turn(me if self.solo else enemy)
        return self.events[-1]

    def is_placing(self, player):
        return len(self.fleets[player]) < len(self.rules.fleet)

    def ship(self, player, index):
        if index >= len(self.fleets[player]):
            return set()
        return cells_of(self.fleets[player][index], self.rules.fleet[index])

    def occupied(self, player):
        return set().union(*(self.ship(player, index) for index in range(len(self.rules.fleet))))

    def afloat(self, player):
        ships = range(len(self.rules.fleet))
        return [index for index in ships if self.ship(player, index) - self.fired_by[1 - player]]

    def mask(self, player):
        if player != self.player:
            return np.arange(len(self.moves)) == 0
        is_legal = self._referee(player)
        return np.array([is_legal(*move) for move in self.moves])

    def events_seen_by(self, player):
        seen = []
        for event in self.events:
            is_enemy_move = event["move"] == "reposition" and event["player"] != player
            is_flag = event["move"] == "fire" and self.rules.sunk_report == "flag"
            secrets = ("ship", "to", "cells") if is_enemy_move or is_flag else ()
            seen.append({key: value for key, value in event.items() if key not in secrets})
        return seen

    def evidence(self, attacker):
        known = Evidence()
        for event in self.events_seen_by(attacker):
            if event["player"] != attacker:
                if event["move"] == "reposition":
                    known.has_moved = True
                    known.stale_hits, known.hits = known.hits, set()
                    known.stale_scanned, known.scanned = known.scanned, set()
                    known.stale_contacts, known.contacts = known.contacts, set()
            elif event["move"] == "sonar":
                known.pings += 1
                known.scanned |= self._window(event["cell"])
                known.contacts |= set(map(tuple, event["found"]))
            elif event["move"] == "fire":
                cell = tuple(event["cell"])
                known.fired.add(cell)
                (known.misses if event["result"] == "miss" else known.hits).add(cell)
                if event["result"] == "sunk":
                    known.sinkings += 1
                    known.sunk |= set(map(tuple, event.get("cells", [cell])))
                    known.named_sunk |= {event["ship"]} if "ship" in event else set()
        known.hits -= known.sunk
        known.stale_hits -= known.sunk
        known.contacts -= known.fired
        known.stale_contacts -= known.fired
        return known

    def ruled_out(self, attacker):
        """Unfired cells at a corner of a ship that is known to be there, or around a wreck."""
        if self.rules.touching:
            return set()
        known = self.evidence(attacker)
        wrecks = set(known.sunk)
        for _ in self.board:
            wrecks |= {
                (row, col)
                for row, col in known.fired - known.misses - wrecks
                if wrecks & {(row - 1, col), (row + 1, col), (row, col - 1), (row, col + 1)}
            }
        corners = {
            corner
            for row, col in known.hits | known.contacts
            for corner in product((row - 1, row + 1), (col - 1, col + 1))
        }
        water = (corners | self._margin(wrecks)) & self.board - known.fired
        assert not water & self.occupied(1 - attacker)
        return water

    def channels(self, player):
        """Each channel of the player's observation by name, as a set of cells."""
        rules, ships = self.rules, range(len(self.rules.fleet))
        mine, theirs = self.evidence(player), self.evidence(1 - player)
        afloat = self.afloat(player)
        wrecks = set().union(*(self.ship(player, index) for index in ships if index not in afloat))
        grids = {
            "enemy_miss": mine.misses,
            "enemy_hit": mine.hits,
            "enemy_sunk": mine.sunk,
            "own_miss": theirs.misses,
            "own_hit": theirs.fired - theirs.misses - wrecks,
            "own_sunk": wrecks,
        }
        flags = {}
        for index in ships:
            grids[f"own_ship_{index}"] = self.ship(player, index) - wrecks
            if rules.sunk_report == "cells":
                flags[f"enemy_afloat_{index}"] = index not in mine.named_sunk
            else:
                flags[f"enemy_ships_over_{index}"] = len(ships) - mine.sinkings > index
        for count in (
            ships if rules.volley is True else range(min(rules.volley, LONGEST_THERMOMETER))
        ):
            flags[f"shots_over_{count}"] = player == self.player and self.shots_left > count
        if not rules.touching:
            grids["enemy_ruled_out"] = self.ruled_out(player)
        if rules.reposition and (rules.extra_shot or rules.volley > LONGEST_THERMOMETER):
            flags["has_shot"] = player == self.player and self.has_shot
        if rules.placement:
            flags["placing"] = self.is_placing(player)
        if rules.sonar:
            grids["enemy_clear"] = mine.scanned - mine.contacts - mine.fired
            grids["enemy_contact"] = mine.contacts
            grids["own_scanned"] = theirs.scanned
        if rules.reposition:
            grids["enemy_stale_hit"] = mine.stale_hits
            flags["enemy_has_moved"] = mine.has_moved
            flags["reposition_left"] = not self.solo and not self.has_moved[player]
        if rules.sonar and rules.reposition:
            grids["enemy_stale_clear"] = mine.stale_scanned - mine.stale_contacts - mine.fired
            grids["enemy_stale_contact"] = mine.stale_contacts
            grids["own_stale_scanned"] = theirs.stale_scanned
        if rules.sonar is not True:
            for count in range(min(rules.sonar, LONGEST_THERMOMETER)):
                flags[f"pings_over_{count}"] = rules.sonar - mine.pings > count
                flags[f"enemy_pings_over_{count}"] = rules.sonar - theirs.pings > count
        return grids | {name: self.board if is_set else set() for name, is_set in flags.items()}

    def observation(self, player, channel_names):
        channels = self.channels(player)
        assert sorted(channels) == sorted(channel_names)
        return np.array([self.grid(channels[name]) for name in channel_names], np.uint8)

    def grid(self, cells):
        grid = np.zeros((self.rules.rows, self.rules.cols), bool)
        for cell in cells:
            grid[cell] = True
        return grid

    def _every_move(self):
        cells = sorted(self.board)
        moves = [("fire", cell) for cell in cells]
        if self.rules.sonar:
            moves += [("sonar", cell) for cell in cells]
        if self.rules.reposition or self.rules.placement:
            for index, orientation in product(range(len(self.rules.fleet)), "HV"):
                moves += [("reposition", index, (*cell, orientation)) for cell in cells]
        return moves

    def _begin_play(self):
        placing = [player for player in (self.first, 1 - self.first) if self.is_placing(player)]
        self._begin_turn([*placing, self.first][0])

    def _place(self, player, kind, target, placement=None):
        event = {"player": player, "move": "pass"}
        if is_legal := self._referee(player)(kind, target, placement):
            self.fleets[player].append(placement)
        if not is_legal or (self.is_placing(player) and not self.mask(player).any()):
            self.fleets[player] = list(self.seeded[player])
        if is_legal:
            event.update(move="place", ship=target, to=list(self.fleets[player][target]))
        self._begin_play()
        return event

    def _begin_turn(self, player):
        self.player = player
        ships = len(self.rules.fleet) - self.evidence(1 - player).sinkings
        self.shots_left = ships if self.rules.volley is True else self.rules.volley or 1
        self.has_shot = False

    def _referee(self, player):
        """A function that tells whether a move is legal for the player now."""
        known, afloat, occupied = self.evidence(player), self.afloat(player), self.occupied(player)
        has_ping = self.rules.sonar is True or known.pings < self.rules.sonar
        has_moved = self.solo or not self.rules.reposition or self.has_moved[player]
        movable = [] if has_moved or self.has_shot else afloat
        if is_placing := self.is_placing(player):
            movable = [len(self.fleets[player])]
        blocked = {}
        for index in movable:
            others = occupied - self.ship(player, index)
            blocked[index] = self.fired_by[1 - player] | (
                others if self.rules.touching else self._margin(others)
            )

        def is_legal(kind, target, placement=None):
            if kind == "fire":
                return not is_placing and target not in known.fired
            if kind == "sonar":
                is_new = bool(self._window(target) - known.fired - known.scanned)
                return not is_placing and has_ping and is_new
            if target not in movable or (self.rules.fleet[target], placement[2]) == (1, "V"):
                return False
            cells = cells_of(placement, self.rules.fleet[target])
            is_new = cells != self.ship(player, target)
            return is_new and cells <= self.board and not cells & blocked[target]

        return is_legal

    def _margin(self, cells):
        return set().union(*map(self._window, cells))

    def _window(self, centre):
        row, col = centre
        return set(product((row - 1, row, row + 1), (col - 1, col, col + 1))) & self.board

    def _fire(self, cell):
        enemy = 1 - self.player
        self.fired_by[self.player].add(cell)
        event = {"move": "fire", "cell": list(cell), "result": "miss"}
        for index in range(len(self.rules.fleet)):
            cells = self.ship(enemy, index)
            if cell in cells and cells <= self.fired_by[self.player]:
                event.update(result="sunk", ship=index, cells=listed(cells))
            elif cell in cells:
                event.update(result="hit")
        return event

    def _ping(self, centre):
        found = self._window(centre) & self.occupied(1 - self.player)
        return {"move": "sonar", "cell": list(centre), "found": listed(found)}

    def _move(self, index, placement):
        self.fleets[self.player][index] = placement
        self.has_moved[self.player] = True
        return {"move": "reposition", "ship": index, "to": list(placement)}
