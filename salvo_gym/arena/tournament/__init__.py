"""Tournaments. Read the modules in this order:

- `schedule` has `run_tournament`, and the order of the matches.
- `admission` decides who plays.
- `match` plays one match, and `feedback` notes what each author should be told.
- `folder` keeps finished matches, and tells which are stale.
- `standings` ranks the entrants, and `handout` writes the gradebook and the web page.
"""
