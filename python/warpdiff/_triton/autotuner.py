"""Makes the autotuner's choice a draw. Which configuration is fastest depends on the GPU, so all must be right."""

from typing import Any

from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner
from triton.runtime.errors import OutOfResources, PTXASError

from warpdiff import _adapters, _draws, _engine

# Triton's autotuner passes over a configuration that fails like this.
UNUSABLE = (OutOfResources, CompileTimeAssertionFailure, PTXASError)

# What this case has drawn, by autotuner and key. A second launch with the same key gets the same configuration.
chosen: dict[tuple[int, Any], Any] = {}


def describe(config: Any) -> str:
    settings = {**config.kwargs, "num_warps": config.num_warps, "num_stages": config.num_stages}
    if config.num_ctas != 1:
        settings["num_ctas"] = config.num_ctas
    if config.maxnreg is not None:
        settings["maxnreg"] = config.maxnreg
    return ", ".join(f"{name}={value}" for name, value in settings.items())


class DrawingCache(dict[Any, Any]):
    """Takes the place of an autotuner's results for one launch. It seems to have every key, so nothing is timed."""

    def __init__(self, tuner: Any, keywords: dict[str, Any]) -> None:
        self.tuner = tuner
        self.keywords = keywords
        self.has_alternatives = False

    def __contains__(self, key: object) -> bool:
        return True

    def __missing__(self, key: Any) -> Any:
        configs = list(self.tuner.prune_configs(self.keywords))
        self.has_alternatives = len(configs) > 1
        if (id(self.tuner), key) not in chosen:
            names = [describe(config) for config in configs]
            name = _draws.pick(f"{self.tuner.base_fn.__name__}.config", names)
            chosen[id(self.tuner), key] = configs[names.index(name)]
        return chosen[id(self.tuner), key]


def install() -> None:
    launch = Autotuner.run

    def run(tuner: Any, *arguments: Any, **keywords: Any) -> Any:
        cache = tuner.cache = DrawingCache(tuner, keywords)
        try:
            return launch(tuner, *arguments, **keywords)
        except UNUSABLE:
            if cache.has_alternatives:
                _engine.discard()
            raise
        finally:
            tuner.cache = {}

    Autotuner.run = run
    _adapters.before_each_case.append(chosen.clear)
