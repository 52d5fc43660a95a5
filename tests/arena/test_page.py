"""The web pages, the slow tests in a real browser."""

import pytest

from salvo_gym import Rules
from salvo_gym.arena import evaluate, read_records, run_tournament
from salvo_gym.arena.page import Playlist, pages, render_page
from salvo_gym.engine.fleets import ship_cells
from tests.arena.browser import chromium, resize
from tests.arena.damage import SAMPLES
from tests.arena.players import Crasher

HOSTILE = "</script><b id=injected>=1+1"
# Each board's marks and ships, by their top left cells.
READ_BOARDS = """
const at = (node) => ["y", "x"].map((name) => Math.floor(node.getAttribute(name) / 12));
return [...document.querySelectorAll("#boards svg")].map((board) => [
  [...board.querySelectorAll("use")].map((use) => [...at(use), use.getAttribute("href")]),
  [...board.querySelectorAll(".ship, .wreck")].map(at),
]);
"""


def test_replay_writes_a_page_and_replaces_nothing_unasked(salvo, tmp_path):
    for game in (1, 2, 3):  # A duel, a solo game and a forfeit.
        words = ["replay", SAMPLES / "records.jsonl", "--game", game, "--html", f"{game}.html"]
        assert salvo(*words)[:2] == (0, f"Wrote {game}.html\n")
        assert f'"number": {game}' in (tmp_path / f"{game}.html").read_text()
    assert "--overwrite" in salvo(*words)[2]


def test_a_page_keeps_fewer_games_than_would_pass_its_size(tmp_path, monkeypatch):
    evaluate("easy", rules="mini", games=3, record=(path := tmp_path / "games.jsonl"))

    def games_kept():
        playlist = Playlist("", "", path, required=[1], optional=[2, 3])
        return render_page("replay.html", [playlist], title="").count('"outcome"')

    assert games_kept() == 3
    monkeypatch.setattr(pages, "MAX_BYTES", 100)
    assert games_kept() == 1


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def wait_for(browser, selector, text):
    from selenium.webdriver.support.wait import WebDriverWait

    WebDriverWait(browser, 60).until(lambda _: text in find(browser, selector).text)


def find(browser, selector):
    return browser.find_element("css selector", selector)


def press(browser, *names):
    from selenium.webdriver import Keys

    browser.switch_to.active_element.send_keys(*(getattr(Keys, name) for name in names))


def assert_shows(browser, record, moves):
    """The ships and the shots that the record's own fleets and events give."""
    fleets, events = [list(fleet) for fleet in record.fleets], record.events[:moves]
    for event in events:
        if event["move"] == "reposition":
            fleets[event["player"]][event["ship"]] = event["to"]
    boards = browser.execute_script(READ_BOARDS)
    for owner, (marks, ships) in zip((1,) if record.solo else (0, 1), boards, strict=True):
        shots = [e for e in events if e["player"] != owner and e["move"] == "fire"]
        for kind, names in (("miss", {"#miss"}), ("hit sunk", {"#hit", "#sunk", "#stale-hit"})):
            shown = [[row, col] for row, col, name in marks if name in names]
            assert shown == sorted(shot["cell"] for shot in shots if shot["result"] in kind)
        sunk = [cell for shot in shots for cell in shot.get("cells", [])]
        assert [[row, col] for row, col, name in marks if name == "#sunk"] == sorted(sunk)
        assert ships == [list(ship_cells(ship, 1)[0]) for ship in fleets[owner]]
    assert find(browser, "#counter").text == f"Move {moves} of {len(record.events)}"


@pytest.mark.slow
def test_a_match_opens_and_steps_through_its_record(browser, tmp_path):
    agents = {HOSTILE: "hard", "medium": "medium", "crasher": Crasher()}
    run_tournament(agents, tmp_path, rules="mini", games=3, seed=0)
    record = next(read_records(tmp_path / "games/0001.jsonl"))
    assert any(event["move"] == "reposition" for event in record.events)
    resize(browser, 1280, 800)
    browser.get((tmp_path / "index.html").as_uri())
    assert HOSTILE in find(browser, "#leaderboard").text
    assert "boom" in find(browser, "#feedback-3 summary").text

    find(browser, '[data-reel="1"]').send_keys("\n")
    wait_for(browser, "#counter", "Move 0")
    for moves in range(len(record.events)):
        assert_shows(browser, record, moves)
        press(browser, "RIGHT")
    assert_shows(browser, record, len(record.events))
    assert f"{record.players[record.winner]} wins in" in find(browser, "#news").text
    press(browser, "RIGHT", "LEFT")
    assert_shows(browser, record, len(record.events) - 1)

    press(browser, "HOME", "SPACE")
    assert find(browser, "#play").text == "Pause"
    wait_for(browser, "#news", " ")
    find(browser, "#play").click()
    assert find(browser, "#play").text == "Play"
    find(browser, "#slider").click()
    assert_shows(browser, record, middle := int(find(browser, "#slider").get_property("value")))
    assert abs(middle - len(record.events) / 2) <= 1

    resize(browser, 360, 640)
    for selector in ("dialog", "html"):
        assert find(browser, selector).get_property("scrollWidth") <= 360
    press(browser, "ESCAPE")
    assert browser.switch_to.active_element == find(browser, '[data-reel="1"]')
    assert not browser.find_elements("id", "injected")
    assert browser.get_log("browser") == []


@pytest.mark.slow
@pytest.mark.parametrize("solo", [False, True])
def test_a_replay_page_ends_as_its_record_does(browser, salvo, tmp_path, solo):
    rules = Rules.of("sea-battle", rows=9, cols=12, sonar=2)
    evaluate("hard", solo=solo, rules=rules, games=2, record="games.jsonl")
    assert salvo("replay", "games.jsonl", "--game", 2, "--html", "game.html")[0] == 0
    browser.get((tmp_path / "game.html").as_uri())
    wait_for(browser, "#counter", "Move 0")
    press(browser, "END")
    record = list(read_records("games.jsonl"))[1]
    assert_shows(browser, record, len(record.events))
    assert browser.get_log("browser") == []
