"""Safetensors files, written atomically, with a checksum that shows damage."""

import hashlib
from pathlib import Path

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from salvo_gym.atomic import replacing
from salvo_gym.files import MEGABYTE, read_bytes

_SIZE_LIMIT = 1024 * MEGABYTE
_CHECKSUM = "checksum"


def save_tensors(path: Path, tensors: dict[str, Tensor]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    stored = {**plain, _CHECKSUM: bytes_tensor(checksum(plain))}
    with replacing(path) as file:
        file.write(safetensors.torch.save(stored))


def load_tensors(path: Path, what: str) -> dict[str, Tensor]:
    data = read_bytes(path, what, _SIZE_LIMIT)
    try:
        tensors = safetensors.torch.load(data)
    except (SafetensorError, KeyError, RuntimeError, ValueError) as error:
        raise ValueError(f"Can't read {what} {path}: the file is damaged ({error}).") from error
    stored = tensors.pop(_CHECKSUM, None)
    if stored is None or stored.tolist() != list(checksum(tensors)):
        raise ValueError(f"Can't read {what} {path}: the file is damaged (its checksum is wrong).")
    return tensors


def bytes_tensor(data: bytes) -> Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


def checksum(tensors: dict[str, Tensor]) -> bytes:
    digest = hashlib.sha256()
    for name in sorted(tensors):
        tensor = tensors[name].detach().cpu()
        digest.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        digest.update(tensor.reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.digest()
