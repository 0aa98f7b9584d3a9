"""The optional pretrained sentence encoder, which turns texts into unit vectors."""

from tftm.text.encoder.encoder import Encoder
from tftm.text.encoder.sources import EncoderIdentity

__all__ = ["Encoder", "EncoderIdentity"]
