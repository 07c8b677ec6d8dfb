"""The file of the large models' encoder: from the model hub, or from a folder of the user's."""

import functools
import hashlib
import os
from pathlib import Path

from hierseg._base.extras import needs_extra
from hierseg.model.model import Encoder

SAM_TINY = Encoder(
    name="facebook/sam2.1-hiera-tiny",
    sha256="48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    revision="de431c4043854a71d8101e17995dfe596bf101a5",
)
FOLDER_VARIABLE = "HIERSEG_ENCODER_DIR"

_FILE = "model.safetensors"


def encoder_file(encoder: Encoder) -> Path:
    """Return the path of an encoder's weights, fetched if need be, and checked."""
    # A model file from elsewhere must not be able to choose what is downloaded.
    if encoder != SAM_TINY:
        raise ValueError(
            f"the model needs the encoder {encoder.name!r:.80} at revision {encoder.revision!r:.80}"
            f", but this hierseg has only {SAM_TINY.name!r} at {SAM_TINY.revision!r}"
        )
    return _checked_file(encoder, os.environ.get(FOLDER_VARIABLE))


@functools.cache
def _checked_file(encoder: Encoder, folder: str | None) -> Path:
    path = Path(folder, _FILE).expanduser() if folder else _download(encoder)
    if not path.is_file():
        raise FileNotFoundError(f"there is no {path}; {_remedy(encoder)}")
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != encoder.sha256:
            raise ValueError(
                f"{path} is damaged, or is not the encoder that the model was fitted to; "
                + _remedy(encoder)
            )
    return path


def _download(encoder: Encoder) -> Path:
    with needs_extra("large"):
        from huggingface_hub import hf_hub_download
    try:
        return Path(hf_hub_download(encoder.name, _FILE, revision=encoder.revision))
    except Exception as error:  # the client lets those of its HTTP library through
        raise OSError(
            f"cannot fetch the model's encoder ({type(error).__name__}); {_remedy(encoder)}"
        ) from error


def _remedy(encoder: Encoder) -> str:
    address = f"https://huggingface.co/{encoder.name}/resolve/{encoder.revision}/{_FILE}"
    return f"download {address} into a folder, and set {FOLDER_VARIABLE} to that folder"
