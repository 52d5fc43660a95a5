"""A search agent that plays solved mixed strategies, so that studying it gains little.

`agent` calls the kernels through `batches`. `policy` weighs a view's actions: `explanations`
accounts for the clues, and `search` scores the attacks on the unseen ships, by a prior that
`solver` finds from many runs of `simulation`.
"""

from salvo_gym.agents.maximin.agent import MaximinAgent

__all__ = ["MaximinAgent"]
