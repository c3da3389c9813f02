"""Every number that turns a machine's measurements into a symptom, or sets a symptom's severity."""

from pumpflow.settings.machine import SeverityClass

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
