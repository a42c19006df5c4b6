"""The proxy sizes up a call as the wrapped clients do."""

from mock_provider import Reply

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


def test_a_reply_under_an_unknown_name_is_charged_as_the_model_that_was_asked_for(start, provider):
    provider.default = Reply(model="internal-7")
    proxy = start(budget=1_000_000)
    proxy.chat("Hello")
    assert [(run.cost, run.unpriced_calls) for run in proxy.stop().runs()] == [(550, 0)]


def test_a_background_response_is_unpriced_rather_than_nearly_free(proxy, provider):
    provider.default = Reply(body={"id": "resp_1", "model": "gpt-5.4", "status": "queued", "usage": None})
    proxy.send("/v1/responses", {"model": "gpt-5.4", "input": "Research it", "background": True})
    assert [(run.cost, run.unpriced_calls) for run in proxy.stop().runs()] == [(0, 1)]
