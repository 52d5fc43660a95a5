"""TorchRL's PPO loss with a masked distribution. It needs `pip install torchrl`.

It trains for under a minute: enough to show that no move is illegal, but not to play well.
"""

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import DTypeCastTransform, GymWrapper, RewardSum, SerialEnv, TransformedEnv
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss

from salvo_gym.envs import MaskInObservation, ShapedReward

ITERATIONS = 30


def make_env():
    env = gym.make("salvo_gym:SalvoMini-v0", opponent="random", events=False, on_illegal="raise")
    env = MaskInObservation(ShapedReward(env, scale=0.2, gamma=1), mask_key="mask")
    return GymWrapper(env, categorical_action_encoding=True)


torch.manual_seed(0)
envs = TransformedEnv(SerialEnv(8, make_env))
envs.append_transform(DTypeCastTransform(torch.uint8, torch.float32, in_keys=["observation"]))
envs.append_transform(DTypeCastTransform(torch.int8, torch.bool, in_keys=["mask"]))
envs.append_transform(RewardSum())
envs.set_seed(0)
channels, rows, cols = envs.observation_spec["observation"].shape[-3:]
planes = envs.action_spec.n // (rows * cols)  # Actions are planes of the board, as inputs are.

logits = nn.Sequential(
    nn.Conv2d(channels, 32, 3, padding=1),
    nn.ReLU(),
    nn.Conv2d(32, planes, 3, padding=1),
    nn.Flatten(-3),
)
actor = ProbabilisticActor(
    TensorDictModule(logits, ["observation"], ["logits"]),
    in_keys=["logits", "mask"],
    distribution_class=MaskedCategorical,
    default_interaction_type="random",
    return_log_prob=True,
)
value = nn.Sequential(nn.Flatten(-3), nn.Linear(channels * rows * cols, 1))
loss = ClipPPOLoss(actor, ValueOperator(value, ["observation"]), normalize_advantage=True)
loss.make_value_estimator(gamma=1, lmbda=0.5)
optimizer = torch.optim.Adam(loss.parameters(), lr=0.002)

collector = Collector(
    envs,
    actor,
    frames_per_batch=800,
    total_frames=800 * ITERATIONS,
    auto_register_policy_transforms=False,
)
for iteration, batch in enumerate(collector):
    with torch.no_grad():
        steps = loss.value_estimator(batch).reshape(-1)
    for _ in range(3):
        for minibatch in torch.randperm(len(steps)).split(200):
            losses = loss(steps[minibatch])
            total = losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
            optimizer.zero_grad()
            total.backward()
            optimizer.step()
    # Shaping can make a win's last reward negative, but it cancels out over a whole game.
    is_won = steps["next", "episode_reward"][steps["next", "done"]] > 0
    print(f"Iteration {iteration + 1}: won {is_won.sum()} of {len(is_won)} games.")
