"""What a review was asked to do."""

from dataclasses import dataclass, field

from decisis._core.depth import Depth
from decisis._repo.targets import Target


@dataclass(frozen=True)
class Options:
    target: Target = field(default_factory=Target)
    depth: Depth = Depth.STANDARD
    model: str | None = None
    force: bool = False
    dry_run: bool = False
    use_cache: bool = True
    max_tokens: int | None = None
    timeout: float = 1200
    jobs: int = 4
