"""Loading once, before any fork, what each job would otherwise take seconds to load."""

from contextlib import suppress
from importlib import import_module

from decisis._core.masking import Masker
from decisis._review.options import Options
from decisis._review.runs import runs_dir


def warm_up(options: Options) -> None:
    """A model that is not set up is found here, and not on every pull request."""
    modules = ["decisis._review.tracking.fixes", "decisis._review.tracking.recording"]
    if options.models:
        from decisis._models.backends import open_model

        modules.append("decisis._review.asking.consult")
        for spec in filter(None, (*options.models, options.verifier)):
            open_model(spec, runs_dir())
        Masker(thorough=True)("Loads the rules.")
    for module in modules:
        with suppress(ImportError):  # If a job needs it, the job says so.
            import_module(module)
