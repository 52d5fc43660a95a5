"""Web pages, each a single file. The engine works out every position, and a script draws it."""

from salvo_gym.arena.page.pages import Playlist as Playlist
from salvo_gym.arena.page.pages import render_page as render_page
from salvo_gym.arena.page.pages import replay_page as replay_page
from salvo_gym.arena.page.positions import bidi_isolated as bidi_isolated
