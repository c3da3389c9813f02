import numpy as np
import pytest

from pumpflow.signal.features import groups
from pumpflow.signal.features.groups import extract, feature_names, in_words
from pumpflow.signal.features.spectra import energy_shares, envelope_spectrum, spectrum

RATE_HZ, SAMPLES = 8000, 4000
TIME = np.arange(SAMPLES) / RATE_HZ


def tone(hz):
    return np.sin(2 * np.pi * hz * TIME)


def measured(*imfs):
    """The features, by measure, of one window with these IMFs and no residue."""
    rows = np.array([*imfs, 0 * TIME], np.float32)[None, None]
    names = feature_names(["x"], SAMPLES, len(imfs), RATE_HZ, "auto")
    values = extract(rows.sum(2), rows, RATE_HZ, "auto")[0]
    return {name.removeprefix("x__"): value for name, value in zip(names, values, strict=True)}


def group(found, prefix):
    return {float(name.split("_")[1]): value for name, value in found.items() if name.startswith(prefix)}


def test_energy_shares_leave_the_residue_out():
    assert energy_shares([[1, 1], [0, 2], [0, 0], [9, 9]]) == pytest.approx([1 / 3, 2 / 3, 0])
    assert energy_shares(np.zeros((3, 8))).tolist() == [0, 0]


def test_tones_have_their_textbook_values():
    found = measured(2 * tone(1000), tone(50), 0 * TIME)
    assert found["rms"] == pytest.approx(2.5**0.5)
    assert found["crest_factor"] == pytest.approx(3 / 2.5**0.5, rel=0.01)
    assert found["imf1_share"] == pytest.approx(0.8)
    assert found["imf1_level_db"] == pytest.approx(10 * np.log10(2), abs=0.01)
    assert found["imf2_kurtosis"] == pytest.approx(1.5, rel=1e-4)
    assert [found["imf1_centre_hz"], found["imf2_centre_hz"]] == pytest.approx([1000, 50], rel=0.01)
    assert (found["imf3_kurtosis"], found["imf3_centre_hz"]) == (1, 2)


def test_bands_add_up_to_the_power():
    bands = group(measured(2 * tone(1000), tone(50)), "band")
    assert sum(10 ** (level / 10) for level in bands.values()) == pytest.approx(2.5, rel=1e-3)
    assert max(bands, key=bands.get) == pytest.approx(1000, rel=0.06)


def test_a_modulated_noise_has_an_envelope_line_and_a_plain_one_has_none():
    noise = np.random.default_rng(0).normal(size=SAMPLES)
    lines = group(measured(noise * (1 + 0.8 * tone(108))), "envelope")
    assert max(lines, key=lines.get) == pytest.approx(108, rel=0.09)
    assert max(lines.values()) == pytest.approx(20 * np.log10(0.8), abs=2)
    assert max(group(measured(noise), "envelope").values()) < -18


def test_spectra_give_amplitudes_at_their_frequencies():
    hz, amplitudes = spectrum(5 + 3 * tone(100), RATE_HZ)
    assert (hz[amplitudes.argmax()], amplitudes.max()) == pytest.approx((100, 3))
    hz, amplitudes = envelope_spectrum(tone(3500) * (1 + 0.5 * tone(40)), RATE_HZ)
    assert (hz[amplitudes.argmax()], amplitudes.max()) == pytest.approx(
        (40, 0.5 / 4), rel=0.01
    )  # in one band of four


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_scale_moves_only_the_levels(scale):
    imfs = np.random.default_rng(0).normal(size=(2, SAMPLES))
    plain, scaled = measured(*imfs), measured(*imfs * scale)
    for name, value in plain.items():
        if name != "rms":
            gain = 20 * np.log10(scale) * ("band" in name or "level" in name)
            assert scaled[name] == pytest.approx(value + gain, abs=0.01), name


@pytest.mark.parametrize("recipe", ["auto", "paper"])
@pytest.mark.parametrize(
    ("rate_hz", "samples", "channels"),
    [(1000, 500, 16), (100_000, 50_000, 1), (12_940, 6470, 2), (10, 17, 1), (50, 9001, 1)],
)
def test_any_shape_gives_finite_named_features_whatever_the_batch(rate_hz, samples, channels, recipe):
    imfs = np.random.default_rng(0).normal(size=(3, channels, 3, samples)).astype(np.float32)
    imfs[1] = 0
    imfs[1, :, 0, 0] = 1  # a lone spike, and a missing IMF
    windows, named = imfs.sum(2), [f"ch__{i}" for i in range(channels)]
    values, names = extract(windows, imfs, rate_hz, recipe), feature_names(named, samples, 2, rate_hz, recipe)
    assert values.shape == (3, len(set(names)))
    assert values.dtype == np.float32
    assert np.isfinite(values).all()
    assert {f"{channel}__rms" for channel in named} <= set(names)
    assert "sensor" not in map(groups.group_of, names)
    np.testing.assert_array_equal(extract(windows[2:], imfs[2:], rate_hz, recipe), values[2:])
    assert extract(windows[:0], imfs[:0], rate_hz, recipe).shape == (0, len(names))


def test_names_in_words():
    assert in_words("drive end__envelope_108_hz_db") == "envelope line near 108 Hz on drive end"
    assert in_words("a__b__imf2_share") == "energy share of IMF 2 on a__b"
    assert in_words("rms") == "rms"
