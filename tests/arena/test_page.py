"""What the web pages hold. test_page_in_browsers.py uses them."""

import base64
import gzip
import json
import re
from dataclasses import replace

import pytest

from salvo_gym import Rules
from salvo_gym.arena import evaluate, read_records, run_tournament
from salvo_gym.arena.page import Playlist, pages, render_page
from salvo_gym.arena.page.positions import positions
from salvo_gym.arena.tournament.handout import tournament_page
from tests.arena.damage import SAMPLES


class Unreliable:
    """Fires along the rows, but makes an illegal move in game 5, and forfeits game 7."""

    def start_match(self, rules):
        self.game = 1

    def act(self, view):
        if self.game == 7:
            raise RuntimeError("boom")
        if self.game == 5 and view.turns == 2:
            return 0
        return int(view.action_mask.argmax())

    def end_game(self, view):
        self.game += 1


def playlists_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])["playlists"]


def positions_of(game):
    return json.loads(gzip.decompress(base64.b64decode(game["data"])))


def plain(text):
    """Without the characters that isolate a name's direction."""
    return re.sub("[\u2068\u2069]", "", text)


@pytest.fixture(scope="module")
def cup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cup")
    agents = {"hard": "hard", "a/b #1": Unreliable()}
    tournament = run_tournament(agents, folder, rules="mini", games=9, seed=0)
    records = {each.number: folder / f"games/{each.number:04}.jsonl" for each in tournament.matches}
    return tournament, records


def test_replay_writes_a_page_and_replaces_nothing_unasked(salvo, tmp_path):
    for game in (1, 2, 3):  # A duel, a solo game and a forfeit.
        words = ["replay", SAMPLES / "records.jsonl", "--game", game, "--html", f"{game}.html"]
        assert salvo(*words)[:2] == (0, f"Wrote {game}.html\n")
        assert f'"number": {game}' in (tmp_path / f"{game}.html").read_text()
    assert "--overwrite" in salvo(*words)[2]


def test_a_full_page_keeps_only_the_required_games(tmp_path, monkeypatch):
    evaluate("easy", rules="mini", games=4, record=(path := tmp_path / "games.jsonl"))

    def games_kept():
        playlist = Playlist("", "", path, required=[4, 2], optional=[3, 1])
        page = render_page("replay.html", [playlist], title="")
        return [game["number"] for game in playlists_of(page)[""]["games"]]

    assert games_kept() == [1, 2, 3, 4]
    monkeypatch.setattr(pages, "MAX_BYTES", 100)
    assert games_kept() == [2, 4]


def test_each_move_of_a_volley_is_marked_where_it_was_made(tmp_path):
    rules = Rules.of("mini", volley=True)
    evaluate("easy", rules=rules, games=4, record=tmp_path / "games.jsonl")
    kinds = set()
    for record in read_records(tmp_path / "games.jsonl"):
        for event, frame in zip(record.events, positions(record)["frames"][1:], strict=True):
            kinds.add(event["move"])
            if event["move"] == "reposition":
                expected = (event["player"], event["to"][:2])
            else:
                expected = (1 - event["player"], event["cell"])
            assert (frame["change"]["board"], list(frame["change"]["cell"])) == expected
    assert kinds == {"fire", "sonar", "reposition"}


def test_feedback_links_to_the_first_forfeit_and_illegal_move(cup):
    tournament, records = cup
    page = tournament_page(tournament, records, {})
    card = page.partition('id="feedback-a%2Fb%20%231"')[2].partition("</article>")[0]
    links = re.findall(r'href="#match-1/game-(\d+)/move-(\d+)"', card)
    forfeit, illegal = ((int(game), int(move)) for game, move in links)
    games = {game["number"]: game for game in playlists_of(page)["match-1"]["games"]}

    assert forfeit[0] == 7
    assert plain(games[7]["outcome"]) == "a/b #1 forfeited"
    assert forfeit[1] == len(positions_of(games[7])["frames"]) - 1
    assert illegal[0] == 5
    news = positions_of(games[5])["frames"][illegal[1]]["news"]
    assert plain(news).startswith("a/b #1 made an illegal move")


def test_a_match_shows_every_kind_of_outcome_in_order(cup):
    tournament, records = cup
    playlists = playlists_of(tournament_page(tournament, records, {}))
    for number, path in records.items():
        kinds = [(record.winner, record.forfeit is None) for record in read_records(path)]
        playlist = playlists[f"match-{number}"]
        shown = [game["number"] for game in playlist["games"]]
        assert shown == sorted(shown)
        assert 3 <= len(shown) < playlist["total"] == 9
        assert {kinds[game - 1] for game in shown} == set(kinds)


def test_a_record_may_hold_text_that_is_not_unicode(cup, tmp_path):
    tournament, records = cup
    path = tmp_path / "0001.jsonl"
    path.write_text(records[1].read_text().replace("boom", r"\udcff"))
    assert "match-1" in playlists_of(tournament_page(tournament, records | {1: path}, {}))


def test_exact_ties_share_a_rank_throughout_the_page(cup):
    tournament, records = cup
    tied = replace(tournament, standings=[replace(each, rank=1) for each in tournament.standings])
    page = tournament_page(tied, records, {})
    assert re.findall(r"<tr>\s*<td>(\d+)", page) == ["1", "1"]
    assert re.findall(r">(\d+)\.&nbsp;<bdi>", page) == ["1"] * 4  # The cross table and the cards.


def test_a_deleted_record_file_is_left_out_and_a_damaged_one_is_named(cup, tmp_path):
    tournament, records = cup
    path = tmp_path / "0001.jsonl"
    assert 'href="#match-1' not in tournament_page(tournament, records | {1: path}, {})
    path.write_bytes(records[1].read_bytes()[:-50])
    with pytest.raises(ValueError, match=r"Game 9 of .*0001\.jsonl is damaged"):
        tournament_page(tournament, records | {1: path}, {})
