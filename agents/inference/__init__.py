"""What the evidence says of where the ships lie, and when to dodge. The search agents share it.

`evidence` reads a view, `scenario` lists the placements that it allows, `particle` fits them
together, and `sampler` grows a population of particles.
"""
