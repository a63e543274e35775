"""What all PyTorch models share: the device, and weights and optimisers as plain arrays."""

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


def export_moments(optimiser: torch.optim.Optimizer) -> Arrays:
    states = optimiser.state_dict()["state"]
    return {f"{number}.{name}": value.cpu().numpy() for number, own in states.items() for name, value in own.items()}


def import_moments(optimiser: torch.optim.Optimizer, arrays: Arrays) -> None:
    states: dict[int, dict[str, torch.Tensor]] = {}
    for key, array in arrays.items():
        number, name = key.split(".")
        states.setdefault(int(number), {})[name] = torch.tensor(array)
    optimiser.load_state_dict(optimiser.state_dict() | {"state": states})
