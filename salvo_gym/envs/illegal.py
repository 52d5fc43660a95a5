"""What the environments say about an illegal action."""

import warnings

from salvo_gym.engine.action_planes import FORCED_PASS
from salvo_gym.engine.actions import decode_action
from salvo_gym.engine.errors import unknown
from salvo_gym.engine.rules import Rules


def should_raise(on_illegal: str) -> bool:
    if on_illegal not in ("pass", "raise"):
        raise unknown("on_illegal", on_illegal, ("pass", "raise"))
    return on_illegal == "raise"


def refusal(rules: Rules, action: int) -> ValueError:
    if action == FORCED_PASS:
        return ValueError("A pass is illegal under on_illegal='raise'.")
    move = decode_action(rules, action)
    return ValueError(f"Action {action}, {move}, is illegal now. See the 'action_mask'.")


class MaskReminder:
    """Warns once for each environment, whatever the warning filters say."""

    def __init__(self) -> None:
        self._has_warned = False

    def warn(self) -> None:
        if not self._has_warned:
            self._has_warned = True
            warnings.warn(
                "An illegal action wasted a move. Choose from the 'action_mask', or use "
                "MaskablePPO and its own evaluate_policy, which read action_masks().",
                stacklevel=3,
            )
