from pumpflow.health.standing import Standing
from pumpflow.health.teaching import questions


def unit(name, level, verdict, confidence=None):
    return Standing(
        fleet="pumps", unit=name, level=level, verdict=verdict, confidence=confidence, file="a.wav"
    )


def test_the_least_understood_come_first_and_repeats_sink():
    units = [
        unit("sure", "alarm", "worn", 0.99),
        unit("healthy", "ok", "normal"),
        unit("dead", "no data", "bad data"),
        unit("doubted", "ok", "normal", 0.6),
        unit("new fault", "inspect", "outer race"),
        unit("unnamed too", "inspect", "unknown"),
        unit("unnamed", "alarm", "unknown"),
    ]
    asked = [question.unit.unit for question in questions(units, known={"normal", "worn"})]
    assert asked == ["unnamed", "new fault", "unnamed too", "doubted"]
