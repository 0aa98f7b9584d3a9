"""The optional pretrained sentence encoder: texts to unit vectors."""

from tftm.text.encoder.encoder import Encoder

__all__ = ["Encoder"]
