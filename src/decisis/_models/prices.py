"""What a call cost at its vendor's list price, from the table that comes with genai-prices. Nothing is fetched."""

from decisis._models.protocol import Reply

VENDOR_URLS = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}


def is_vendors(provider: str, url: str | None) -> bool:
    """Behind any other address, a model of that name may cost anything."""
    return provider in VENDOR_URLS and (not url or url.rstrip("/") == VENDOR_URLS[provider])


def price(reply: Reply, written_to_cache: int, model_name: str, *, provider: str = "", url: str = "") -> float | None:
    """In US dollars, by the provider's id or else by its address. None for a model that the table lacks."""
    if not (reply.input_tokens and reply.output_tokens and (provider or url)):
        return None
    from genai_prices import Usage, calc_price

    try:
        usage = Usage(
            input_tokens=reply.input_tokens,
            output_tokens=reply.output_tokens,
            cache_read_tokens=reply.cached_input_tokens or 0,
            cache_write_tokens=written_to_cache,
        )
        if provider:
            return float(calc_price(usage, model_name, provider_id=provider).total_price)
        return float(calc_price(usage, model_name, provider_api_url=url).total_price)
    except (LookupError, ValueError):
        return None
