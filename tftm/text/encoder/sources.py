"""Where an encoder comes from: a folder or the Hugging Face Hub, and how a model records that."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from tftm.errors import UserError

_DEFAULT_OWNER = "sentence-transformers"
_SHORT_NAMES = {
    "english": "all-MiniLM-L6-v2",
    "multilingual": "paraphrase-multilingual-MiniLM-L12-v2",
}
_HUB_NAME = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_CHOICES = f"{', '.join(_SHORT_NAMES)}, a sentence-transformers model's name, or a folder"


class EncoderIdentity(TypedDict, total=False):
    """What a model file records of its encoder, so as to open it again and check it."""

    width: int  # the length of a vector; always present
    name: str  # for a model on the Hub
    revision: str  # for a model on the Hub: its commit
    folder: str  # for a local model
    digest: str  # for both of those: a hash of the weights, tokenizer and settings
    object: str  # for a user's object: the name of its class
    probe: list[float]  # for a user's object: its vector for a fixed sentence


@dataclass(frozen=True)
class Folder:
    """A pretrained model in a local folder."""

    name: str  # an absolute path

    @property
    def identity(self) -> EncoderIdentity:
        return {"folder": self.name}

    def file(self, filename: str) -> Path:
        if not os.path.isdir(self.name):
            raise UserError(f"the encoder's folder {self.name} does not exist")
        path = Path(self.name, filename)
        if not os.path.isfile(path):
            raise _missing_file_error(self.name, filename)
        return path


@dataclass(frozen=True)
class HubModel:
    """One revision of a model on the Hugging Face Hub, whose files are fetched when needed."""

    name: str  # with its owner
    revision: str  # a commit

    @classmethod
    def named(cls, name: str) -> HubModel:
        """Return the revision that is on this machine already, or else the newest."""
        snapshot = _fetch(name, "config.json", "main").parent
        return cls(name, revision=snapshot.name)

    @property
    def identity(self) -> EncoderIdentity:
        return {"name": self.name, "revision": self.revision}

    def file(self, filename: str) -> Path:
        return _fetch(self.name, filename, self.revision)


type ModelSource = Folder | HubModel


def find_source(given: str | os.PathLike, known: HubModel | None = None) -> ModelSource:
    """Decide whether `given` means a folder or a model on the Hub.

    A short name such as "english" wins over a folder, and a folder over a name on the Hub. If
    `given` names the `known` model, that model's revision is used.
    """
    if given == "":
        raise UserError(f"the encoder's name is empty: give {_CHOICES}")
    if not isinstance(given, str) or not _is_hub_name(given):
        return Folder(os.path.abspath(os.path.expanduser(given)))
    name = _SHORT_NAMES.get(given, given)
    if "/" not in name:
        name = f"{_DEFAULT_OWNER}/{name}"
    return known if known and known.name == name else HubModel.named(name)


def _is_hub_name(given: str) -> bool:
    if given in _SHORT_NAMES:
        return True
    return _HUB_NAME.fullmatch(given) is not None and not os.path.isdir(given)


def _fetch(name: str, filename: str, revision: str) -> Path:
    """Return the path of a model's file. If it is cached, no network call is made."""
    import huggingface_hub as hub

    with _download_errors(name, filename, revision):
        cached = hub.try_to_load_from_cache(name, filename, revision=revision)
        if isinstance(cached, str):
            return Path(cached)
        # This fails at once without a network, whereas a download would keep retrying.
        hub.get_hf_file_metadata(hub.hf_hub_url(name, filename, revision=revision))
        return Path(hub.hf_hub_download(name, filename, revision=revision))


@contextmanager
def _download_errors(name: str, filename: str, revision: str) -> Iterator[None]:
    """Turn the Hub's errors into UserErrors that say what to do."""
    from huggingface_hub import errors

    unknown = f"no encoder called {name} is available: give {_CHOICES}"
    try:
        yield
    except errors.RemoteEntryNotFoundError as error:
        raise _missing_file_error(name, filename) from error
    except errors.RevisionNotFoundError as error:
        raise UserError(f"the encoder {name} has no revision {revision} any more") from error
    except errors.GatedRepoError as error:
        raise UserError(f"the encoder {name} is gated: ask for access, and set HF_TOKEN") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise UserError(unknown) from error
    except Exception as error:  # the Hub's HTTP client has errors of its own, with no common base
        if isinstance(error, errors.HfHubHTTPError) and error.response.status_code in (403, 404):
            raise UserError(unknown) from error
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UserError(
            f"cannot download the encoder {name} ({cause}): "
            "check the network, or give a folder that holds the model"
        ) from error


def _missing_file_error(name: str, filename: str) -> UserError:
    return UserError(
        f"the encoder {name} has no {filename}: "
        "tftm runs sentence-transformers models with safetensors weights"
    )
