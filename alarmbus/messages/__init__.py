"""Alarms as messages on a stream."""

from alarmbus.messages.decoder import Decoder, Rejected
from alarmbus.messages.mapped import MappedDecoder
from alarmbus.messages.standard import StandardDecoder, encode
from alarmbus.settings.source import SourceSettings

__all__ = ["Decoder", "Rejected", "decoder_for", "encode"]


def decoder_for(source: SourceSettings) -> Decoder:
    """A new decoder. It remembers what it has seen, so each consumer needs its own."""
    return MappedDecoder(source) if source.time or source.time_unit else StandardDecoder(source)
