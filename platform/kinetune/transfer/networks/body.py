"""The body15 skeleton's geometry on a network's device, for joints of shape (..., time, 15, 2)."""

import torch
from torch import Tensor, nn

from kinetune.skeleton.layouts import BODY15

_ROOT = slice(BODY15.root, BODY15.root + 1)


class Body(nn.Module):
    parents: Tensor
    chains: Tensor
    off_root: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("parents", torch.tensor(BODY15.parents), persistent=False)
        # For flattened joints: one plain product is far quicker than thousands of 15 x 15 ones.
        self.register_buffer("chains", torch.kron(torch.tensor(BODY15.chains.T.copy()), torch.eye(2)), persistent=False)
        self.register_buffer("off_root", torch.tensor(BODY15.chains).amax(dim=1, keepdim=True), persistent=False)

    def bones(self, joints: Tensor) -> Tensor:
        return joints - joints.index_select(-2, self.parents)

    def pose(self, bones: Tensor) -> Tensor:
        """Joints with the root at the origin."""
        # In bfloat16, a wrist would be out by millimetres.
        with torch.autocast(bones.device.type, enabled=False):
            return (bones.flatten(-2) @ self.chains).view(bones.shape)

    def scale(self, joints: Tensor, factors: Tensor) -> Tensor:
        return self.pose(self.bones(joints) * factors[..., None, :, None]) + joints[..., _ROOT, :]

    def relative(self, joints: Tensor) -> Tensor:
        """Joints from the root, and in the root's own place its velocity."""
        root = joints[..., _ROOT, :]
        return joints - root + (1 - self.off_root) * root.diff(dim=-3, prepend=root[..., :1, :, :])
