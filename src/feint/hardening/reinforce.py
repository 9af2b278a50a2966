"""How LexicalAT's generator learns (Xu et al., EMNLP 2019). Equation numbers are the paper's."""

import torch
from torch import nn

WARM_UP, ADVERSARIAL = "warm-up", "adversarial"  # In the first of these phases, only the generator learns.


def reward(clean_logits: torch.Tensor, rewritten_logits: torch.Tensor, gold: torch.Tensor) -> torch.Tensor:
    """log p(y|x) − log p(y|x′), which is positive when the rewrite hurts (Eq. 2)."""
    clean_loss = nn.functional.cross_entropy(clean_logits.float().cpu(), gold, reduction="none")
    rewritten_loss = nn.functional.cross_entropy(rewritten_logits.float().cpu(), gold, reduction="none")
    return rewritten_loss - clean_loss


def reinforce_loss(log_probs: torch.Tensor, actions: torch.Tensor, rewards: torch.Tensor) -> torch.Tensor:
    """A loss whose gradient is, in expectation, minus that of the expected reward (Eq. 3 and 4).

    Shapes: log_probs (text, word, action), actions (sample, text, word), rewards (sample, text).
    A sample's baseline is the mean reward of the text's other samples: counting the sample itself
    in would shrink the gradient.
    """
    baselines = (rewards.sum(0) - rewards) / (len(rewards) - 1)
    chosen = log_probs.expand(len(actions), -1, -1, -1).gather(-1, actions.unsqueeze(-1))
    return -((rewards - baselines) * chosen.sum((2, 3))).mean()
