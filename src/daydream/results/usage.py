"""What a result cost: its requests, its tokens and their price."""

from daydream.results.base import Result
from daydream.util.text import counted

TOKENS_PER_PRICE = 1_000_000  # A price is for this many tokens.


class Usage(Result):
    """The requests and tokens behind a result, whether its answers were new or saved by an earlier run."""

    requests: int
    """The replies, including those that were cut off, filtered or empty."""
    prompt_tokens: int
    """The tokens of their prompts, as the server or the model's tokenizer counted them."""
    completion_tokens: int
    """The tokens of the replies, including any reasoning."""
    cost: float | None
    """What those tokens cost at `price`. It is null if no price was given, or no token was counted."""
    price: tuple[float, float] | None
    """The price of a million prompt tokens, and of a million completion tokens."""
    uncounted_requests: int
    """The requests that came with no count of tokens. They are missing from the tokens and the cost."""

    def in_words(self) -> str:
        requests = counted(self.requests, "request")
        if self.uncounted_requests == self.requests:
            return f"{requests}, whose tokens were not counted"
        text = f"{requests}, {self.prompt_tokens:,} prompt and {self.completion_tokens:,} completion tokens"
        if self.cost is not None:
            text += f", cost {money(self.cost)}"
        if self.uncounted_requests:
            text += f" (without {self.uncounted_requests:,} requests whose tokens were not counted)"
        return text


def cost_of(prompt_tokens: float, completion_tokens: float, price: tuple[float, float]) -> float:
    prompt_price, completion_price = price
    return (prompt_tokens * prompt_price + completion_tokens * completion_price) / TOKENS_PER_PRICE


def money(amount: float) -> str:
    """Write an amount in the user's own currency. A small one gets four decimals, so that it is not 0.00."""
    return f"{amount:,.4f}" if 0 < amount < 0.1 else f"{amount:,.2f}"
