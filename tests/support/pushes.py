"""A branch that changes twenty files, each of which calls the one before, and pushes to it."""

import re

from support.defects import defect
from support.samples import adr

_TOPICS = """invoice refund coupon parcel basket tariff ledger voucher carrier depot
payout rebate quota permit courier pallet receipt deposit bundle margin"""
TOPICS = _TOPICS.split()
DEFECT = "amount = amount // order.count"
_MESSAGE = """Apply regional rates to every order

Rates were the same in all regions, so orders from abroad were undercharged. Each step of the pricing now takes the
rate of the order's region, and passes the amount on to the next. Stored orders keep the amounts that they had."""


def path_of(number):
    return f"shop/{TOPICS[number]}.py"


def _module(number, lines, has_defect=False):
    """Functions of ten steps, in each of which the change adds five."""
    topic, before = TOPICS[number], TOPICS[number - 1]
    rows = [f'"""The {topic} step of pricing."""', "", f"from shop.{before} import price_{before}_0"]
    for part in range(lines // 5):
        rows += ["", "", f"def price_{topic}_{part}(order, amount):"]
        rows += [f"    amount += order.{topic}_fees[{step}] * order.weight" for step in range(5)]
        added = [f"amount += order.region.{topic}_rates[{part}][{step}] * order.count" for step in range(5)]
        added[0] = f"amount = price_{before}_0(order, amount)" if number and not part else added[0]
        added[1] = DEFECT if has_defect and not part else added[1]
        rows += [f"    {row}" for row in added]
        rows.append("    return amount")
    return "\n".join(rows) + "\n"


def _decision(number):
    rules = (f"Each {TOPICS[n]} amount must be rounded as table {number} of the tariff book says." for n in range(5))
    return adr(f"{number}. Rounding, table {number}", "\n\n".join(rules))


def twenty_files(repo, lines, decisions, defects):
    new = {path_of(n): _module(n, lines, n % 5 == 0 and n // 5 < defects) for n in range(20)}
    old = {path: re.sub(r"(?m)^    amount (= |\+= order\.region).*\n", "", text) for path, text in new.items()}
    repo.commit(old | {f"docs/adr/{n:04}-rounding.md": _decision(n) for n in range(1, decisions + 1)})
    repo.git("checkout", "-q", "-b", "rates")
    return repo.commit(new, _MESSAGE)


def push(repo, number):
    """An edit to the function that the next file calls."""
    text = (repo.root / path_of(number)).read_text().replace("return amount", "return max(amount, 0)", 1)
    return repo.commit({path_of(number): text}, f"Keep the {TOPICS[number]} amount from going below zero")


def files_in(request):
    return re.findall(r"^=== (\S+) \(", request.input.partition("<<<DIFF")[2], re.MULTILINE)


def hunter(request):
    pieces = re.split(r"(?m)^=== ", request.input.partition("<<<DIFF")[2])[1:]
    paths = [piece.split()[0] for piece in pieces if DEFECT in piece]
    told = {"title": "The amount is rounded down", "problem": "Floor division loses the cents.", "quote": DEFECT}
    return {"findings": [defect(path=path, **told) for path in paths]}
