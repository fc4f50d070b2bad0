"""Sentences to arrays."""

from helpers.models.encoder import Encoder
from helpers.models.interventions import embed_halves

__all__ = ["Encoder", "embed_halves"]
