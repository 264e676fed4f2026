"""The values that a Stable-Baselines3 model has learned."""

from typing import Any

import numpy as np

from rl_agents.policies.sb3 import BATCH_ENTRIES


def has_network(model: Any) -> bool:
    return any(hasattr(getattr(model, "policy", None), name) for name in ("q_net", "predict_values"))


def network_values(model: Any, observations: np.ndarray, width: int = 1) -> np.ndarray:
    """(N, A) from a Q network, or (N,) from a critic. SB3 expands each observation to `width` numbers."""
    import torch

    policy, size = model.policy, max(1, BATCH_ENTRIES // width)
    network = policy.q_net if hasattr(policy, "q_net") else lambda seen: policy.predict_values(seen).ravel()
    policy.set_training_mode(False)
    with torch.no_grad():
        batches = (observations[first : first + size] for first in range(0, len(observations), size))
        values = torch.cat([network(policy.obs_to_tensor(each)[0]) for each in batches])
    return values.cpu().numpy().astype(float)
