"""Every number that decides a symptom, a level or a promotion."""

from dataclasses import dataclass
from datetime import timedelta

from pumpflow.health.symptoms import Severity
from pumpflow.settings.base import Kind
from pumpflow.settings.machine import SeverityClass

# The judge


@dataclass(frozen=True)
class Patience:
    """How many readings a witness needs in order to raise a level, and to lower it again."""

    needs: int
    among: int
    """A level rises once `needs` of the latest `among` readings are that bad."""
    clears: int
    """It falls after this many calm readings in a row."""
    calm: Severity = Severity.HEALTHY
    """The worst that a calm reading may be."""
    at_once: bool = False
    """Whether a single reading that is bad enough for an alarm already calls for an inspection."""


ACCUMULATED = Patience(needs=1, among=1, clears=1, calm=Severity.WATCH)
"""The trend witness has already added up its evidence over time."""
MEASURED: dict[Kind, Patience] = {"vibration": Patience(2, 3, 3, at_once=True), "snapshot": Patience(3, 5, 5)}
"""For signatures and limits. A waveform is thousands of samples, where a snapshot is only one."""
INFERRED: dict[Kind, Patience] = {"vibration": Patience(2, 3, 3), "snapshot": Patience(3, 3, 5)}
"""For the model, and for the comparison with sister units."""

LATEST = 5
"""How many readings a unit's status counts agreement over. Two bad ones among them keep it at `watch`."""
BAD_READINGS: dict[Kind, int] = {"vibration": 2, "snapshot": 5}
BAD_FILES = 2
"""A point has `no data` after this many unusable readings in a row, or this many unusable files."""
GONE_ROWS = 30
"""A snapshot's sensor is gone once it has missed this many of its usual turns."""

# Clocks

CLOCK_AHEAD = timedelta(days=1)
"""A reading that is dated this long after it arrived has a wrong clock. A wrong time zone explains less."""
CLOCK_RESET = timedelta(days=5 * 365)
"""So has a reading that arrived after the others, but is dated this long before them."""

# Sister units

LOUDER_THAN_SISTERS = 4.0
"""Healthy machines of one type differ by up to about twice in RMS, with their mounts and loads."""
FEWEST_SISTERS = 2
SISTER_READINGS = 3
"""How many of each sister's first readings show how loud it is."""
VOUCHED_MARGIN = 1.5
"""A unit may be this much louder than a reading that someone has vouched for."""

# Alerts

LASTING = timedelta(days=1)
"""`no data` opens an alert once it has lasted this long."""
CLEARLY_WORSE = 1.5
"""A symptom must grow by this factor to be raised again after a person has looked into it."""
WORSE_READINGS = (2, 3)
"""It must show that in this many of a point's last so many readings."""

# The model

ALARM_CONFIDENCE = 0.5
"""A fault that is likelier wrong than right calls only for an inspection."""
ALARM_RECALL = 0.25
"""So does a fault that the model matched in less than this share of its held-out readings."""

# Promotion

FEWEST_READINGS = 4
"""A model that has learnt from fewer readings does not serve."""
MOST_FLIPPED = 0.25
"""The share of the healthy units that a new model may warn of, where no label or other witness agrees."""
MOST_RELABELLED = 0.5
"""The share of them that it may warn of in all, once there are `SEVERAL`."""
SEVERAL = 2
GOOD_SCORE = 0.8
"""A model whose held-out macro-F1 is lower fails its check, though it may serve."""

# The quality of a unit's data

MOST_SET_ASIDE = 0.05

# The outlook

HARDEST_CONDITIONS = 0.9
"""A sensor's margin is given for the conditions that push it further than this share of the others do."""

# Signatures and limits


ZONE_BORDERS_MM_S: dict[SeverityClass, tuple[float, float, float]] = {
    "I": (0.71, 1.8, 4.5),
    "II": (1.12, 2.8, 7.1),
    "III": (1.8, 4.5, 11.2),
    "IV": (2.8, 7.1, 18.0),
}
"""The borders A/B, B/C and C/D of ISO 10816-1. Zone C is to be inspected, and zone D is an alarm."""

BEARING_FAMILY_DB = 56.0
"""The summed prominence of five harmonics that names a race. Sound bearings show their own rates too, up to 54."""
BEARING_HARMONICS = 3
"""A knock has many harmonics. Two tones that beat make one line, and a load that varies smoothly makes two."""
BEARING_FIRST_LINE_DB = 9.0
"""Without its first line, a comb may be borrowed from another family: 3 × BPFO is often close to 2 × BPFI."""
SIDEBAND_DB = 0.2
"""What each unit of a finding's sideband support adds to its summed prominence, when families are ranked."""
ROLLING_ELEMENT_SIDEBANDS = 2
"""Sidebands at the cage's rate tell a damaged ball from a motor's hum, which often lies at nearly the same order."""
HIDDEN_BALL_SIDEBANDS = 5
"""Where a ball's order is also a shaft harmonic, this many of the six sidebands show that the knocks are the ball's."""
HUMP_RIVAL, HUMP_SIGNIFICANCE, HUMP_INSPECT = 3.0, 4.0, 4.5
"""The standard errors by which the envelope must rise around a ball's order to cast doubt on a faint race,
to name the ball, and to ask for an inspection. Sound bearings reach about 3.5."""
HUMP_CLEARANCE = 0.15
"""Pistons and vanes may pulse unevenly too, so a hump within this share of their order is not a ball's."""
CAGE_FAMILY_DB = 90.0
"""Uneven or damaged balls also show the cage's rate, so the cage itself is named only on strong evidence."""
RIVAL_SHARE = 0.6
"""Where another part's lines reach this share of the leader's, the damage has no clear place and gets no name."""
RIVAL_FIRST_LINE_DB = 5.0
"""A comb with no trace of its first line is borrowed from the leader, and is no rival."""
BEYOND_RIVALS_DB = 100.0
"""Lines this strong have sidebands all over the spectrum, so the strongest family is named whatever else shows."""
ECHO_SHARE = 0.55
"""A family below this share of the channel's clearest knocking may be only a sideband of that knocking."""
BEARING_INSPECT_DEPTH = 0.25
"""A named fault that modulates its band less deeply is only watched."""
BEARING_ALARM_DEPTH, BEARING_ALARM_DB = 1.5, 130.0
"""Knocks this deep and this clear dominate their band."""

KNOCKING_FAMILY_DB = 110.0
"""Knocking that no part explains must be this clear, since sound gears and pistons knock at up to 100."""
KNOCKING_WATCH_DEPTH, KNOCKING_INSPECT_DEPTH = 0.9, 1.25
"""Sound gears and pistons modulate their clearest band by up to 1.2. Depth does not grow with the sample rate."""
MAINS_DRIFT_HZ = 0.25
"""Pulsing this close to twice the mains frequency is a motor's hum or a rectifier's interference, and no knocking."""
SAME_ORDER = 0.01
"""Two orders that differ by less than this share are taken for one."""

SIDEBAND_RATIO = 1.0
"""A piston, vane or mesh tone is uneven when its sidebands together are as large as the tone."""
SIDEBAND_RATIO_ALONE = 1.5
"""Without knocking or a high velocity to confirm them, the sidebands must be this large, and are only watched."""
SIDEBAND_LINES = 6
"""Fewer sidebands than this may be the shaft's own harmonics."""
TONE_DB = 15.0
"""The prominence from which a tone is plain to see."""

DOMINANT_SHARE = 0.8
"""The share of the overall velocity that one tone or family must have for the vibration to be named after it."""
MISALIGNMENT_RATIO = 1.0
"""The velocity at twice the shaft's speed over that at the speed itself, from which the shafts are misaligned."""
LOOSENESS_HARMONICS, LOOSENESS_SHARE = 5, 0.4
"""Looseness shows as this many of the shaft's harmonics from 3 to 10, with this share of the overall velocity."""
HALF_ORDER_LINES = 3
"""With this many lines at half orders, half of that share is enough."""

# The trend witness


# Both kinds of reading. A score is a deviation divided by its tolerance, so a score above 1 accuses.

ALARM_SCORE = 3.0
"""A lasting departure of this many tolerances is an alarm."""
CALM_SCORE = 0.5
"""A measure that has warned must fall below this share of its tolerance to count as recovered."""
RECOVERY_READINGS = 5
"""The fewest calm readings in a row that clear a warning."""
RISING_RATIO = 1.15
"""A departure is still rising if it has lately grown by this factor."""
FIRST_COMER = 2.0
"""The channel that departed first is listed first, unless another's score is this many times as high."""
SAME_SIZE_RATIO = 1.1
"""Rows of a log share their symptoms only while their strengths lie within this factor of each other."""
MOST_SYMPTOMS = 3
"""The most symptoms that the trend gives for one reading."""

# Stopped machines.

STOPPED_DB = 15.0
"""A machine stands when every channel's overall level is this far below that of its first readings."""
STOPPED_BANDS_DB = 10.0
"""Half of its bands must be this far down as well. A repair quietens only the bands that the damage rang in."""
STARTING_KURTOSIS = 4.5
"""A like rise out of white noise is the machine's first start, unless it is spikier than this."""
WHITE_NOISE_DB = 1.5
"""A spectrum whose density varies less than this from band to band holds only the sensor's own noise."""
IDLE_RMS = 0.003
"""White noise below this level is a standing machine, in g, m/s², mm/s or volts alike."""
STOPPED_SHARE = 0.1
"""A logged sensor has dropped out when it reads less than this share of its running value."""

# Waveforms. Levels and shapes are compared in dB.

SCATTERS = 4.0
"""A measure's tolerance is at least this many standard deviations of its scatter from reading to reading."""
SWINGS = 1.5
"""It is also at least this many times the highest swing that the healthy measure rose by and came back from."""
OVERALL_DB = 1.5
"""The least tolerance of the overall level, once the baseline has `SETTLED_READINGS`."""
DETAIL_DB = 2.0
"""The same for each band, the kurtosis, the crest factor and the loudest window."""
SETTLED_READINGS = 100
"""A shorter baseline has seen less of the machine's moods: its least tolerances grow with the square root."""
STEADY_DB = 0.4
"""Running in reshapes a spectrum. Once the typical band has moved by more, `DETAIL_DB` grows in proportion."""
WIDEST_OVERALL_DB = 4.0
"""`OVERALL_DB` grows to at most this, so that twice the overall level is a departure from the start."""
WIDEST_DETAIL_DB = 8.0
"""`DETAIL_DB` grows to at most this, so that no creep outruns it."""
FIRST_READINGS = 3
"""With fewer readings than this the scatter is unknown, and the least tolerances are doubled again."""
ALARM_DB = 10.0
"""However steady the baseline, a smaller rise than this is no alarm."""
LOUD_READINGS = ((2, 2, 2.0), (3, 4, 1.0), (3, 10, 2.0), (5, 10, 1.0))
"""A level accuses when it lies in (this many, of the last so many readings, beyond this many tolerances)."""
SPIKY_READINGS = ((6, 10, 1.0),)
"""The same for kurtosis, crest factor and the loudest window, which any chance knock raises."""
UNIFORM_RISE_DB = 4.5
"""A rise up to this that lifts all bands alike is put down to speed or load."""
SPEED_UP_DB = 12.0
"""Where the speed is unknown but a tone has moved up a band, all bands may rise together by this much more."""
FAMILIAR_DB = 1.5
"""A reading this close in level and spectrum to another known healthy state is judged by that state."""
RUNNING_IN_DB = 12.0
"""The baseline follows a falling level down by at most this."""
SLOWED_DB = 6.0
"""A channel that is this far below its baseline may be slowed or loose, so it clears nothing."""
SAME_SPEED = 0.05
"""Speeds, and sample rates, within this share of each other have one baseline."""
SPEED_EXPONENTS = (0.5, 2.5)
"""A healthy machine's level grows with at least the first power of its speed, and at most the second."""
LONGEST_RECOVERY_READINGS = 20
"""Damage can smooth over, so a warning needs a quarter of its age in calm waveforms to clear, up to this."""

# Snapshots. Deviations are in standard deviations of the healthy sensor.

DEVIATIONS = 6.0
"""The tolerance for noise. White noise exceeds it about once in 500 million tries."""
WANDER_DEVIATIONS = 5.0
"""The tolerance for a sensor's slow wander, which makes far fewer independent tries."""
FEW_ROWS = 8.0
"""A scatter that rests on n independent rows may be too small, so its tolerance grows by this over n."""
ENOUGH_TURNS = 30.0
"""A baseline in which a signal forgot its past fewer times than this has seen only part of its wander."""
FEWEST_TURNS = 0.3
"""With this count, the tolerance covers a random walk from the baseline's start until its next refit."""
FEWEST_NOISY_TURNS = 2.5
"""The same for a noisy sensor, whose noise adds to its steps. A baseline reaches it at `SETTLED_ROWS`."""
STALEST = 4.0
"""While nothing is learnt, the variance allowed for unseen wander grows with time, by at most this factor."""
CLEAR_MEMORY = 0.3
"""A sensor whose neighbouring rows are this much correlated wanders, whichever way it has gone so far."""
CHANCE_WANDER = 3.0
"""Among n means, steps count as wander only where they exceed the noise by this share over the root of n."""
JUMP_DEVIATIONS, JUMP_MARGIN = 4.5, 1.25
"""A jump exceeds this many deviations of the healthy change in three rows, and this many times the largest."""
NOISY_TURNOVER = 0.15
"""A sensor is noisy if this share of its variance is new in every row. A jump is then also sought in its means."""
LEAST_JUMP = 2.5
"""However smooth a sensor is, a smaller change than this is no jump."""
LEAST_STEP = 0.5
"""The healthy mean square of a step from row to row is taken to be at least this."""
FIRST_HOUR, FIRST_DAY = timedelta(hours=1), timedelta(days=1)
"""A gradual change that takes between these times may be a daily cycle, so a new log learns it as wander."""
FIRST_DAY_DEGREES = 5.0
"""Until a day has been seen, a temperature's tolerance is at least this many degrees."""
WARM_UP, WARM_UP_ROWS = timedelta(hours=3), 24
"""For this long after a restart, or for this many rows, a machine that is still cold is not judged."""
LONG_PAUSE = timedelta(minutes=30)
"""A gap in a log counts as a stop if it is this long, and five times as long as the gap before it."""
LEAST_SHIFT = 1.25
"""A smaller shift of a sensor's mean is no departure, however certain it is."""
SETTLED_ROWS = 600
"""A shorter baseline has seen less of the machine's moods: its least shift grows with the square root."""
LEARNING_SHIFT = 6.0
"""The least shift while the first rows are still being learnt. It too grows with the root of their shortfall."""
LEARNING_WIDENING = 2.0
"""Until then the tolerance for wander is also this many times as wide."""
YOUNG_ROWS = 300
"""That widening fades with the root of the baseline's length, and is gone at this many rows."""
LEAST_SCATTER_RATIO = 1.6
"""A smaller growth of a sensor's scatter is no departure, however certain it is."""
LARGEST_STEP = 5.0
"""A step from row to row counts towards the scatter up to this size, so that one jump is no scatter."""
WINDOW_ROWS = (8, 24, 96)
"""Means span the first two of these numbers of rows, and scatters the last two. Each divides the next."""
OUTLIER_ROWS = 3
"""Fewer far-off rows than this are glitches. This many in a row accuse at once."""
FEWEST_ROWS = 6
"""A sensor is judged once this many of its values are learnt."""
BASELINE_GROWTH = 16
"""The baseline grows to this many times `baseline_readings`, and then learns only new conditions and sensors."""
LONGEST_BASELINE = 100_000
"""It grows further, up to this many rows, during its first day and while a sensor wanders."""
SETTLED_WANDER = 2.0
"""A sensor wanders if that alone calls for a tolerance of this many deviations."""
GLITCH_SPREADS = 6.0
"""The baseline leaves out a value that lies this many times further out than 85 % of its sensor's values."""
COARSE_SHARE = 0.25
"""A sensor is coarse if this share of its healthy rows hold its usual value."""
COARSE_STEP = 0.1
"""A coarse sensor's step may be this share of its value, so a smaller jump is no glitch."""
SENTINELS = (-999.0, -999.25, -999.9, -9999.0, -99999.0, -32768.0)
"""Loggers write these for "no value"."""
LARGEST_VALUE = 1e30
"""They also write numbers of this size and more."""
UNKNOWN_LEVERAGE = 1.0
"""A row is not judged if its conditions are so new that the baseline errs there by more than a row's noise."""
NOVEL_LEVERAGE = 0.1
"""A full baseline still learns rows at conditions where its error has this share of a row's variance."""
RELATED_SHARE = 0.5
"""A sensor's relation to the others is followed if they predict at least this share of its variance."""
RELATED_ROWS = 10
"""They must also predict its steps from row to row, or it must have this many independent rows."""
ROWS_A_RELATED_SENSOR = 3
"""Relations are sought once the baseline has this many rows for each sensor."""
RELATION_ERROR = 0.03
"""No relation is trusted to hold more closely than this."""
STUCK_CHANGES = 0.8
"""A sensor that changes in this share of its healthy rows is stuck when it holds still for a middle window."""
AGREEING_SHARE = 0.67
"""A few rows that are vouched for speak for the departure before them, if they lie within this share of it."""
UNEXPLAINED_SHARE = 0.1
"""A bias on one sensor explains broken relations if it leaves less than this share of their squared errors."""
ALONE_SCORE = 0.85
"""A sensor moves alone only while each of the others' scores stays below this."""
LEANING_DEVIATIONS = 4.0
"""Their means together must also lie within this many deviations of what chance gives."""
