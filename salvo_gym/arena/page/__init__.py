"""Web pages, each a single file. The engine works out every position, and a script draws it."""

from salvo_gym.arena.page.pages import Reel as Reel
from salvo_gym.arena.page.pages import render_page as render_page
