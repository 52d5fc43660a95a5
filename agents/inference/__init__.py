"""What the evidence says of where the ships lie, and when to dodge. The search agents share it.

`evidence` reads a view, `scenario` lists the placements that it allows, `particle` fits them
together, and `sampler` grows a population of particles. docs/search.md describes the method.

A placement is numbered `2 * top-left cell + orientation`, with 0 for horizontal. A clue is a cell
that a hit or a ping has shown to hold a ship.
"""
