"""Copying a clip for publication."""

from pathlib import Path

from rigs import import_extra
from sessions.formats.video import probe_clip


def write_without_metadata(source: Path, target: Path, *, with_sound: bool) -> None:
    """Copy a clip's streams as they were encoded. Metadata may name an owner or a place."""
    probe_clip(source)
    av = import_extra("av", "camera")
    with (
        source.open("rb") as reading,
        target.open("wb") as writing,
        av.open(reading, format="mp4") as clip,
        av.open(writing, "w", format=target.suffix[1:].lower()) as copy,
    ):
        kept = [clip.streams.video[0]]
        if with_sound:
            kept += clip.streams.audio
        copies = {stream.index: copy.add_stream_from_template(stream) for stream in kept}
        for packet in clip.demux(kept):
            if packet.dts is not None:
                packet.stream = copies[packet.stream.index]
                copy.mux(packet)
