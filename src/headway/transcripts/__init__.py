"""Readers for recorded agent runs. Every format becomes the same `Recording` of `Step`s."""

from headway.transcripts.files import find_files, read_recordings
from headway.transcripts.histories import find_histories
from headway.transcripts.outputs import unwrap
from headway.transcripts.recording import Recording, Step
from headway.transcripts.tail import MessageUsage, read_usage

__all__ = [
    "MessageUsage",
    "Recording",
    "Step",
    "find_files",
    "find_histories",
    "read_recordings",
    "read_usage",
    "unwrap",
]
