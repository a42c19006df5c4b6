"""Readers for recorded agent runs. Every format becomes the same `Recording` of `Step`s."""

from headway.transcripts.files import find_files, read_recordings
from headway.transcripts.recording import Recording, Step

__all__ = ["Recording", "Step", "find_files", "read_recordings"]
