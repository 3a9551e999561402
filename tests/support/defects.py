"""A change with a real bug, and what hunters say of it."""

from support.samples import claim

PAGES = """
def last_page(total, size):
    return (total + size - 1) // size


def page_of(items, number, size):
    start = (number - 1) * size
    return items[start : start + size]
"""
BUGGY = PAGES.replace("(total + size - 1) // size", "total // size")
TWO = ("--model", "openai:one", "--model", "anthropic:two")


def defect(**fields):
    return (
        claim(
            path="pages.py",
            quote="return total // size",
            category="bug",
            title="`last_page` drops the final partial page",
            problem="Floor division drops the final partial page, so its items are unreachable.",
            reason="The division no longer rounds up.",
            trigger="total=5, size=2",
            impact="The fifth item is never shown.",
            suggestion="Round up.",
            evidence=[],
        )
        | fields
    )


def by_model(**replies):
    """A script that answers according to the model's name."""

    def script(request):
        reply = replies[request.body["model"]]
        return reply(request) if callable(reply) else reply

    return script


def finds(*defects):
    return {"findings": list(defects)}
