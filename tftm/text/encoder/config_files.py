"""Reading a sentence-transformers model's configuration, and refusing what we cannot run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgspec

from tftm.errors import UserError
from tftm.text.encoder.bert import ACTIVATIONS, Architecture
from tftm.text.encoder.sources import ModelSource

_POOLINGS = {"mean": "mean", "mean_tokens": "mean", "cls": "cls", "cls_token": "cls"}
_MIN_PIECE_LENGTH = 3  # a token between the two special tokens


@dataclass(frozen=True)
class EncoderConfig:
    """The settings and files that are needed to run a pretrained model."""

    architecture: Architecture
    pooling: str  # "mean" or "cls"
    piece_length: int  # in tokens, counting the special ones at either end
    lower_case: bool
    tokenizer: Path
    weights: Path


class _Module(msgspec.Struct):
    """One step of the model, as modules.json lists it."""

    type: str
    path: str

    def file(self, filename: str) -> str:
        return str(PurePosixPath(self.path, filename))


class _TextSettings(msgspec.Struct):
    max_seq_length: int | None = None
    do_lower_case: bool = False


class _TokenizerSettings(msgspec.Struct):
    model_max_length: float = float("inf")


def read_config(source: ModelSource) -> EncoderConfig:
    """Read a model's configuration.

    The large files are fetched last, so that a model which we refuse is not downloaded.
    """
    transformer, pooler = _modules(source)
    architecture = _architecture(source, transformer.file("config.json"))
    pooling = _pooling(source, pooler.file("config.json"))
    settings = _read(source, transformer.file("sentence_bert_config.json"), _TextSettings)
    length: float | None = settings.max_seq_length
    if length is None:
        filename = transformer.file("tokenizer_config.json")
        length = _read(source, filename, _TokenizerSettings).model_max_length
    piece_length = int(min(length, architecture.max_position_embeddings))
    if piece_length < _MIN_PIECE_LENGTH:
        raise _unsupported(source, f"reads only {piece_length} tokens at a time")
    return EncoderConfig(
        architecture,
        pooling,
        piece_length,
        settings.do_lower_case,
        tokenizer=source.file(transformer.file("tokenizer.json")),
        weights=source.file(transformer.file("model.safetensors")),
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report an error in the block as a UserError that names the damaged file."""
    from safetensors import SafetensorError

    try:
        yield
    except (OSError, ValueError, msgspec.DecodeError, SafetensorError) as error:
        cause = str(error).partition("\n")[0]
        raise UserError(
            f"the encoder's file {path} is damaged or unreadable ({cause}): fetch it again"
        ) from error


def _read[Parsed](source: ModelSource, filename: str, kind: type[Parsed]) -> Parsed:
    path = source.file(filename)
    with reading(path):
        return msgspec.json.decode(path.read_bytes(), type=kind)


def _modules(source: ModelSource) -> list[_Module]:
    """Return the transformer and pooling modules.

    A Normalize module changes nothing, since our vectors are always normalised.
    """
    modules = _read(source, "modules.json", list[_Module])
    steps = [_step_name(module) for module in modules]
    if steps not in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"]):
        raise _unsupported(source, f"has the modules [{', '.join(steps)}]")
    return modules[:2]


def _step_name(module: _Module) -> str:
    is_standard = module.type.startswith("sentence_transformers.")
    return module.type.rpartition(".")[2] if is_standard else module.type


def _architecture(source: ModelSource, filename: str) -> Architecture:
    config = _read(source, filename, dict[str, object])
    if config.get("model_type") != "bert":
        raise _unsupported(source, f"has the architecture {config.get('model_type')}")
    if config.get("position_embedding_type", "absolute") != "absolute":
        raise _unsupported(source, f"has {config['position_embedding_type']} positions")
    architecture = _read(source, filename, Architecture)
    if architecture.hidden_act not in ACTIVATIONS:
        raise _unsupported(source, f"has the activation {architecture.hidden_act}")
    return architecture


def _pooling(source: ModelSource, filename: str) -> str:
    config = _read(source, filename, dict[str, object])
    # sentence-transformers has saved both a flag for each mode and a mode's name.
    flags = [key for key, is_on in config.items() if key.startswith("pooling_mode_") and is_on]
    flagged = " and ".join(flag.removeprefix("pooling_mode_") for flag in flags)
    mode = str(config.get("pooling_mode") or flagged or "nothing")
    if mode not in _POOLINGS:
        raise _unsupported(source, f"pools by {mode}")
    return _POOLINGS[mode]


def _unsupported(source: ModelSource, fact: str) -> UserError:
    return UserError(
        f"the encoder {source.name} {fact}, but tftm runs only plain BERT with mean or CLS "
        "pooling: choose another or, in Python, give an object with encode(texts)"
    )
