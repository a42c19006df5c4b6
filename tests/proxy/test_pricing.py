"""The proxy sizes up a call as the wrapped clients do."""

from headway.journal import log


def test_a_dearer_tier_must_fit_at_its_own_price(start):
    assert start(budget=4_000).chat("Hello", max_tokens=200).status == 200
    assert start(budget=4_000).chat("Hello", max_tokens=200, service_tier="priority").status != 200


def test_a_call_whose_reply_has_no_price_is_flagged_before_it_is_sent(start):
    proxy = start(budget=1_000_000)
    proxy.send("/v1/images/generations", {"model": "gpt-5.4", "prompt": "A cat"})
    [run] = proxy.stop().runs()
    with proxy.journal.reading() as db:
        first = log.findings(db, run.id)[0]
    assert (first.params["pattern"], first.step) == ("unpriced", 0)
