"""When a chain stops burning in, and which sweeps it keeps. Needs only the standard library."""

from typing import NamedTuple

from tftm.errors import UserError

CHECK_INTERVAL = 10  # sweeps between readings of perplexity
MAX_BURN_IN = 2000
_DEFAULT_SAMPLES = 10
_DEFAULT_INTERVAL = 5
_STABLE_READINGS = 2  # This many readings are compared with as many before them.
_STABLE_GAIN = 0.002  # Perplexity is stable once it falls by less than this share.


class Schedule(NamedTuple):
    """Samples are kept after sweep `first_sample`, and then every `interval` sweeps."""

    first_sample: int | None  # None: once perplexity is stable
    n_samples: int
    interval: int

    @classmethod
    def plan(
        cls, sweeps: int | None, burn_in: int | None, n_samples: int | None, interval: int | None
    ) -> Schedule:
        """Fill in whichever settings are None so that they fit the others."""
        if sweeps is None:
            interval = interval or _DEFAULT_INTERVAL
            first = None if burn_in is None else burn_in + interval
            return cls(first, n_samples or _DEFAULT_SAMPLES, interval)
        after_burn_in = sweeps - (burn_in or 0)
        # If no burn-in is given, aim to leave at least half of the sweeps for it.
        sampling_sweeps = sweeps // 2 if burn_in is None else after_burn_in
        if interval is None:
            fitting = max(sampling_sweeps // (n_samples or _DEFAULT_SAMPLES), 1)
            interval = min(fitting, _DEFAULT_INTERVAL) if burn_in is None else fitting
        if n_samples is None:
            n_samples = max(sampling_sweeps // interval, 1)
            n_samples = min(n_samples, _DEFAULT_SAMPLES) if burn_in is None else n_samples
        if (n_samples - 1) * interval > after_burn_in:
            raise UserError(
                f"sweeps={sweeps} is too few for burn_in={burn_in or 0} and then {n_samples} "
                f"sample(s), {interval} sweep(s) apart"
            )
        return cls(sweeps - (n_samples - 1) * interval, n_samples, interval)

    @property
    def sweeps(self) -> int | None:
        if self.first_sample is None:
            return None
        return self.first_sample + (self.n_samples - 1) * self.interval


def next_reading(sweep: int) -> int:
    """Return the next sweep at which to measure perplexity.

    It falls fastest at first, so the first readings are closer together.
    """
    later = (sweep // CHECK_INTERVAL + 1) * CHECK_INTERVAL
    return next((early for early in (1, 2, 5) if early > sweep), later)


def is_stable(curve: list[list[float]]) -> bool:
    """Return whether a curve of (sweep, perplexity) readings has stopped falling."""
    readings = [value for sweep, value in curve if sweep >= CHECK_INTERVAL]
    if len(readings) < 2 * _STABLE_READINGS:
        return False
    recent = sum(readings[-_STABLE_READINGS:])
    earlier = sum(readings[-2 * _STABLE_READINGS : -_STABLE_READINGS])
    return recent > earlier * (1 - _STABLE_GAIN)
