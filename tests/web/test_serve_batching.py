import asyncio
from contextlib import closing

from tftm.web.serve.batching import MAX_WAITING_REQUESTS, Batcher, Overloaded, SuggestArguments


class Echo:
    """Stands in for a model, and records its calls."""

    def __init__(self):
        self.calls = []

    def suggest(self, texts, top_k, **_):
        self.calls.append(texts)
        if "poison" in texts:
            raise RuntimeError
        return [(text, top_k) for text in texts]


def together(*requests):
    async def ask():
        with closing(Batcher()) as batcher:
            asked = (batcher.suggest(*request) for request in requests)
            return await asyncio.gather(*asked, return_exceptions=True)

    return asyncio.run(ask())


def test_requests_share_a_call_if_their_model_and_options_are_the_same():
    model, other = Echo(), Echo()
    answers = together(
        (model, ["a", "b"], SuggestArguments(1)),
        (model, ["c"], SuggestArguments(2)),
        (other, ["d"], SuggestArguments(1)),
        (model, ["e"], SuggestArguments(1)),
    )
    assert answers == [[("a", 1), ("b", 1)], [("c", 2)], [("d", 1)], [("e", 1)]]
    assert sorted(model.calls) == [["a", "b", "e"], ["c"]]


def test_a_long_text_goes_alone():
    model, long = Echo(), "b" * 1_000_000
    together(*((model, [text], SuggestArguments()) for text in ("a", long, "c")))
    assert sorted(model.calls) == [["a", "c"], [long]]


def test_a_fault_fails_only_the_request_that_caused_it():
    model = Echo()
    first, failed, last = together(
        *((model, [text], SuggestArguments(1)) for text in ("a", "poison", "b"))
    )
    assert (first, type(failed), last) == ([("a", 1)], RuntimeError, [("b", 1)])


def test_a_full_queue_refuses_more():
    *answered, refused = together(
        *[(Echo(), ["a"], SuggestArguments(1))] * (MAX_WAITING_REQUESTS + 1)
    )
    assert answered == [[("a", 1)]] * MAX_WAITING_REQUESTS
    assert isinstance(refused, Overloaded)
