"""What a model call used, and what that costs."""

from headway.spend.catalogue import snapshot_origin
from headway.spend.prices import price

__all__ = ["price", "snapshot_origin"]
