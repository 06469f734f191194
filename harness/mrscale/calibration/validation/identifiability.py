"""Which values the runs could not determine."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mrscale.calibration.evidence.assumptions import Origins
from mrscale.profile import keys
from mrscale.profile.keys import Key
from mrscale.profile.parameters import Parameters

# A value is undetermined if its 90 % range spans more than this factor.
_WIDEST_KNOWN = 1.5
_COSTS = (keys.MAP_FIXED_S, keys.MAP_S_PER_BYTE, keys.REDUCE_FIXED_S, keys.REDUCE_S_PER_BYTE)


def undetermined(samples: Sequence[Parameters], origins: Origins) -> list[str]:
    fitted = [key for key, origin in origins.items() if origin == "fitted"]
    return [str(k) for k in fitted if not isinstance(samples[0][k], str) and _is_wide(samples, k)]


def with_uncertain_costs_as_fitted(samples: Sequence[Parameters], origins: Origins) -> Origins:
    """A cost is the logged time less the competition for cores, which is fitted."""
    uncertain = (key for key in _COSTS if origins[key] == "measured" and _is_wide(samples, key))
    return origins | dict.fromkeys(uncertain, "fitted")


def _is_wide(samples: Sequence[Parameters], key: Key[Any]) -> bool:
    low, high = np.percentile([sample[key] for sample in samples], [5, 95])
    return bool(high > _WIDEST_KNOWN * low)
