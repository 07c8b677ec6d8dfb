"""Where PyTorch computes."""

import torch


def choose_device(device: str | None) -> torch.device:
    """Check a device's name. None is a GPU, if there is one."""
    best = torch.accelerator.current_accelerator(check_available=True) or "cpu"
    try:
        probe = torch.zeros(1, device=best if device is None else device)
        probe.cpu()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise ValueError(
            f"device {device!r} cannot be used; pass 'cpu', or a GPU that PyTorch finds, such as "
            f"'cuda' or 'mps' ({str(error).splitlines()[0]:.120})"
        ) from error
    return probe.device
