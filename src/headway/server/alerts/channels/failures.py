from headway.core.errors import HeadwayError


class Undelivered(HeadwayError):
    """A message did not arrive. The sentence is logged and shown to the workspace, so it holds no secret."""

    def __init__(self, sentence: str, *, is_final: bool = False, retry_after: float = 0) -> None:
        super().__init__(sentence)
        self.is_final = is_final  # the same message would be refused again
        self.retry_after = retry_after
