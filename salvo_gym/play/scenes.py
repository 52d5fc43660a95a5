"""A session as a scene, before the window or the terminal adds its controls."""

from dataclasses import replace

from salvo_gym.engine.actions import Reposition
from salvo_gym.play.hints import Hint
from salvo_gym.play.match_file import HUMAN, OPPONENT
from salvo_gym.play.session import Phase, Session
from salvo_gym.render.boards import last_turn, player_scene, with_heat, with_move
from salvo_gym.render.scene import Accent, Scene
from salvo_gym.render.words import count, display_name

# Indices into `Scene.boards`.
OWN_WATERS = 0
ENEMY_WATERS = -1


def session_scene(session: Session, *, shows_hint: bool) -> Scene:
    name = display_name(session.opponent_name)
    enemy_fleet = session.game.fleets[OPPONENT] if session.phase is Phase.OVER else None
    scene = player_scene(session.view, enemy_fleet, enemy=name)
    if session.phase is Phase.PLACING:
        return replace(scene, headline="Place your fleet", counter=f"Against {name}")
    if session.phase is Phase.OVER:
        return _ending(session, scene, name)
    if shows_hint and session.phase is Phase.YOUR_TURN:
        return _with_hint(scene, session.hint())
    enemy_turn = last_turn(session.view.events, OPPONENT)
    if any(event["move"] == "reposition" for event in enemy_turn):
        return replace(scene, notice="An enemy ship has moved, so what you had found is now stale.")
    return scene


def _ending(session: Session, scene: Scene, name: str) -> Scene:
    winners = [record.winner for record in session.finished]
    return replace(
        scene,
        headline="You win" if session.game.winner == HUMAN else f"{name} wins",
        counter=f"Won {winners.count(HUMAN)}, lost {winners.count(OPPONENT)}",
        notice=f"You took {count(session.view.turns, 'turn')}. The seed was {session.game.seed}.",
    )


def _with_hint(scene: Scene, hint: Hint) -> Scene:
    own, enemy = scene.boards
    own = replace(own, remark=hint.estimates.remark)
    enemy = with_heat(enemy, hint.estimates.heat)
    if isinstance(hint.move, Reposition):
        own = with_move(scene.rules, own, hint.move, Accent.HINT)
    else:
        enemy = with_move(scene.rules, enemy, hint.move, Accent.HINT)
    return replace(scene, boards=(own, enemy), notice=hint.words)
