from pumpflow.health.actions import ACTIONS, action


def test_a_fault_has_its_action_and_an_alarm_adds_urgency():
    assert action("inspect", ["outer race"], {}) == ACTIONS["outer race"]
    assert action("alarm", ["outer race"], {}) == f"{ACTIONS['alarm']} {ACTIONS['outer race']}"
    assert action("alarm", ["slipper loose"], {}) == ACTIONS["alarm"]
    assert action("watch", ["outer race"], {}) == ACTIONS["watch"]


def test_the_users_own_action_replaces_ours():
    assert (
        action("alarm", ["slipper loose"], {"Slipper  Loose": "Swap the cartridge."}) == "Swap the cartridge."
    )


def test_a_label_with_no_action_leaves_that_of_the_signature():
    assert action("inspect", ["noisy", None, "outer race"], {}) == ACTIONS["outer race"]
