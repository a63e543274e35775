"""What all PyTorch models share: the device, and weights as plain arrays."""

import torch
from torch import nn

from kinetune.errors import UserError
from kinetune.model_folder import Arrays


def best_device() -> torch.device:
    """The GPU, if this process was given one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def device_of(network: nn.Module) -> torch.device:
    return next(network.parameters()).device


def export_weights(network: nn.Module) -> Arrays:
    return {name: tensor.cpu().numpy() for name, tensor in network.state_dict().items()}


def import_weights(network: nn.Module, arrays: Arrays) -> None:
    try:
        network.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
    except RuntimeError:
        raise UserError("the saved weights do not fit the settings saved with them; train the model again") from None
