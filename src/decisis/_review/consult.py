"""Putting the named model to work on one change."""

import asyncio
from contextlib import suppress
from pathlib import Path

from decisis._core.errors import InputError
from decisis._knowledge.rank import select
from decisis._models.backends import open_model
from decisis._models.cache import Cache
from decisis._models.client import Client, Shared
from decisis._models.host import HostModel
from decisis._models.sections import estimate_tokens
from decisis._models.usage import Budget
from decisis._review.estimate import estimate
from decisis._review.ground import Ground
from decisis._review.judge import Judge
from decisis._review.options import Options
from decisis._review.outcome import Outcome, Progress


def consult(ground: Ground, options: Options, spec: str, run_folder: Path, progress: Progress) -> Outcome:
    model = open_model(spec, run_folder)
    is_host = isinstance(model, HostModel)
    cache = Cache() if options.use_cache else None
    shared = Shared(
        ground.code.mask, cache, Budget(options.max_tokens), None if is_host else options.timeout, options.jobs
    )
    outcome = Outcome(select(ground.ranked, options.depth.documents, fill=True), usage=shared.usage)
    if options.dry_run:
        return asyncio.run(estimate(ground, model, shared, options.depth, outcome.consulted))
    _check_size(ground, options)
    asyncio.run(Judge(ground, Client(model, shared), options.depth, outcome, progress).run())
    outcome.warnings += shared.warnings
    if isinstance(model, HostModel):
        outcome.pending += model.pending.values()
    if cache and shared.usage.calls:
        with suppress(OSError):
            cache.prune()
    return outcome


def _check_size(ground: Ground, options: Options) -> None:
    size, limit = ground.change.size, ground.library.config.max_diff_kb
    if size > limit * 1024 and not options.force and options.max_tokens is None:
        raise InputError(
            f"the diff is {-(-size // 1024):,} KB, about {estimate_tokens(size):,} tokens each time it is sent, "
            f"and the limit is {limit:,} KB; narrow it with --files, "
            "or review it in parts with --force or --max-tokens N"
        )
