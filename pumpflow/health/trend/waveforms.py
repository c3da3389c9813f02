"""The baseline of a point that records waveforms. Only a rise accuses, and each measure is judged alone."""

import numpy as np

from pumpflow.arrays import Floats, Integers
from pumpflow.health import thresholds
from pumpflow.health.trend.evidence import Course, Evidence
from pumpflow.health.trend.moving import moving_sum, quantile
from pumpflow.health.trend.series import Flags
from pumpflow.health.trend.spectra import BANDS, IS_SHAPE, RMS, Spectrum, states
from pumpflow.signal.levels import BANDS_HZ, NAMES, in_words

_IS_DETAIL = np.array([name != "rms" for name in NAMES])
_IS_SPIKY = np.array([name != "rms" and name not in BANDS_HZ for name in NAMES])
# The sample rate that a measure needs to lie clear of a logger's anti-aliasing filter.
_CLEAR_RATE_HZ = np.array([2.5 * BANDS_HZ[name][1] if name in BANDS_HZ else np.inf for name in NAMES])


class WaveformBaseline:
    """A healthy spectrum for each operating state. A new state is judged by the nearest known one."""

    memory = max(last for _, last, _ in thresholds.LOUD_READINGS + thresholds.SPIKY_READINGS)
    lately = 5
    longest_wording = 1
    longest_recovery = thresholds.LONGEST_RECOVERY_READINGS

    def __init__(
        self,
        levels: Floats,
        channels: tuple[str, ...],
        speed: Floats,
        rate_hz: Floats,
        baseline_readings: int,
    ) -> None:
        self.sources = channels
        self.track_count = len(NAMES) * len(channels)
        self._levels, self._speed, self._rate_hz = levels, speed, rate_hz
        self._baseline_readings = baseline_readings
        self._state = states(levels, speed, rate_hz)
        self._spectra: dict[int, Spectrum] = {}

    def weigh(self, rows: Integers, past: Integers | None = None) -> Evidence:
        compared = np.full((3, len(self.sources), len(rows), len(NAMES)), np.nan, np.float32)
        novel = np.ones(len(rows), bool)
        for state, here in self._by_state(rows) if self._spectra else ():
            compared[:, :, here] = self._compare(rows[here], self._nearest(state, rows[here][0]))
            novel[here] = state not in self._spectra or self._spectra[state].count < self._baseline_readings
        rise, single, unrest = compared.transpose(0, 3, 1, 2).reshape(3, -1, len(rows))
        spiky = np.repeat(_IS_SPIKY, len(self.sources))
        score = np.empty_like(single)
        score[spiky] = _lasting(single[spiky], thresholds.SPIKY_READINGS, past)
        score[~spiky] = _lasting(single[~spiky], thresholds.LOUD_READINGS, past)
        return Evidence(
            tracks=np.arange(self.track_count),
            score=score,
            single=single,
            unrest=unrest,
            size=rise,
            quiet=single < thresholds.CALM_SCORE,
            grave=np.logical_or.reduce((score > thresholds.ALARM_SCORE) & (rise > thresholds.ALARM_DB)),
            novel=novel,
            deviations=compared[0, ..., RMS],
        )

    def learn(self, rows: Integers, novel: Flags) -> None:
        for state, here in self._by_state(rows):
            if state not in self._spectra:
                row = rows[here][0]
                first = self._levels[:, row]
                self._spectra[state] = Spectrum(self._speed[row], self._rate_hz[row], first, first, 0 * first)
            self._spectra[state].learn(self._levels, rows[here], self._baseline_readings)

    def accept(self, rows: Integers, evidence: Evidence, before: Integers) -> None:
        # A few readings that are vouched for answer a warning. A long run must itself hold a lasting departure.
        loud = (
            evidence.single > thresholds.CALM_SCORE if len(rows) < self.memory else evidence.score > 1
        ).any(axis=0)
        self.learn(rows, evidence.novel)
        for state, here in self._by_state(rows[loud]):
            self._spectra[state].lift(self._levels[:, rows[loud][here][-self._baseline_readings :]])

    def comparable(self, track: int, accused: int, rows: Integers) -> Flags:
        needed_hz = min(_CLEAR_RATE_HZ[track // len(self.sources)], self._rate_hz[accused])
        least = 1 - 2 * thresholds.SAME_SPEED
        return ~(self._speed[rows] < least * self._speed[accused]) & ~(
            self._rate_hz[rows] < least * needed_hz
        )

    def words(self, track: int, size: float, course: Course) -> str:
        measure = track // len(self.sources)
        change = f"{'up' if size >= 0 else 'down'} {abs(size):.1f} dB"
        if IS_SHAPE[measure]:
            change = f"{10 ** (size / 20):.1f} times its baseline"
        return f"{in_words(NAMES[measure])} {change}, {course.value}"

    def _by_state(self, rows: Integers) -> list[tuple[int, Integers]]:
        numbers = self._state[rows]
        return [(state, np.flatnonzero(numbers == state)) for state in dict.fromkeys(numbers.tolist())]

    def _nearest(self, state: int, row: int) -> Spectrum:
        def distance(item: tuple[int, Spectrum]) -> tuple[bool, bool, float, int]:
            number, spectrum = item
            apart = abs(np.log(spectrum.speed / self._speed[row]))
            return (
                spectrum.count < thresholds.FIRST_READINGS,
                number != state,
                np.fmin(apart, 9),
                -spectrum.count,
            )

        return min(self._spectra.items(), key=distance)[1]

    def _compare(self, rows: Integers, spectrum: Spectrum) -> tuple[Floats, Floats, Floats]:
        """Each measure's rise in dB, its score, and its score for recovery, as (channels, rows, measures)."""
        levels, tolerance = self._levels[:, rows], spectrum.tolerance()[:, None]
        healthy = spectrum.expected(levels, self._speed[rows])
        if (unknown := np.isnan(self._speed[rows] * spectrum.speed)).any():
            healthy += (_sped_up(levels[..., BANDS], healthy[..., BANDS]) * unknown)[..., None] * ~IS_SHAPE
        rise = levels - healthy
        rate_hz = self._rate_hz[rows[0]]
        if abs(rate_hz / spectrum.rate_hz - 1) > 2 * thresholds.SAME_SPEED:
            shared = min(rate_hz, spectrum.rate_hz) >= _CLEAR_RATE_HZ
            shared[RMS] = rate_hz < spectrum.rate_hz  # A slower logger can only lower the overall level.
            rise[..., ~shared] = np.nan

        excess = rise.copy()
        excess[..., BANDS] -= _moved_in(rise[..., BANDS], healthy[..., BANDS])
        # What most bands do together comes from speed or load. Damage raises some bands, and not the others.
        together = quantile(rise[..., BANDS], 0.25)[..., None] * ~IS_SHAPE
        tolerance = np.fmax(tolerance, np.minimum(tolerance + together, thresholds.UNIFORM_RISE_DB))
        # When the machine slows, a damaged band sinks with the rest. It recovers only by sinking further.
        slowed = np.fmin(quantile(rise[..., BANDS], 0.5), 0)[..., None] * ~IS_SHAPE
        unrest = np.where(rise[..., RMS, None] < -thresholds.SLOWED_DB, np.nan, (excess - slowed) / tolerance)
        # While many bands sink, the spectrum is being reshaped, and that lifts a few others. Bands that
        # only fall short of the allowance for a higher speed have not sunk.
        change = np.maximum(rise, levels - spectrum.centre[:, None])[..., BANDS]
        sinking = np.fmax(-quantile(change, 0.25) - thresholds.STEADY_DB, 0)[..., None] * _IS_DETAIL
        return rise, excess / (tolerance + sinking), unrest


def _sped_up(levels: Floats, healthy: Floats) -> Floats:
    """The dB by which all bands have risen with the speed, where a tone that has moved up a band shows that.

    Damage leaves a machine's tones where they are. So the tone's old band must be quieter than it was, and the
    next must now hold the tone, well above the common rise.
    """
    rise = levels - healthy
    common = quantile(rise, 0.25)
    moved = (rise[..., :-1] < -thresholds.FAMILIAR_DB) & (levels[..., 1:] > healthy[..., :-1])
    moved &= rise[..., 1:] > common[..., None] + 3
    return np.where(moved.any(axis=-1), common.clip(0, thresholds.SPEED_UP_DB), 0)


def _moved_in(rise: Floats, healthy: Floats) -> Floats:
    """The dB of each band's rise that its neighbours' loss explains, as when a tone moves with the speed."""
    power = 10 ** ((healthy - np.fmax.reduce(healthy, axis=-1, keepdims=True)).clip(-200) / 10)
    # A neighbour counts once it has lost half its power, and the tone may have doubled in power as it moved.
    lost = np.where(rise < -3, 2 * power, 0)
    gained = np.zeros_like(lost)
    gained[..., 1:] += lost[..., :-1]
    gained[..., :-1] += lost[..., 1:]
    return np.minimum(10 * np.log10(1 + gained / power), np.maximum(rise, 0))


def _lasting(single: Floats, rules: tuple[tuple[int, int, float], ...], past: Integers | None) -> Floats:
    """The latest reading's score where it and enough earlier ones accuse, and at most 1 elsewhere."""
    accused = np.zeros(single.shape, bool)
    for needed, last, beyond in rules:
        accused |= moving_sum((single > beyond).view(np.int8), last, past=past) >= needed
    return np.where(accused, single, np.minimum(single, 1))
