"""Alarms as messages on a stream."""

from alarmbus.decoder import Decoder, Rejected
from alarmbus.settings.source import SourceSettings
from alarmsources.messages.json import MappedDecoder, StandardDecoder, encode
from alarmsources.messages.phoebus import PhoebusDecoder

__all__ = ["Decoder", "Rejected", "decoder_for", "encode"]


def decoder_for(source: SourceSettings) -> Decoder:
    """A new decoder. It remembers what it has seen, so each consumer needs its own."""
    if source.format == "phoebus":
        return PhoebusDecoder(source)
    return StandardDecoder(source) if StandardDecoder.suits(source) else MappedDecoder(source)
