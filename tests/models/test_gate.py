import numpy as np

from nitlm.models.gate import Gate

TOTAL_KW = np.tile([0.0, 20], 50)


def gated(idle_label_kw, estimates_kw):
    gate = Gate.learn(TOTAL_KW, np.where(TOTAL_KW > 0, 4.0, idle_label_kw)[:, None])
    return gate.apply(np.array([0.0, 20, 20, 20]), np.array(estimates_kw)[:, None]).ravel().tolist()


def test_no_cooling_means_nobody_only_where_training_shows_it():
    assert gated(0, [3.0, 3, 1, -1]) == [0, 3, 0, 0]
    assert gated(1, [3.0, 3, 0.1, -1]) == [3, 3, 0.1, 0]


def test_a_meter_that_never_idled_teaches_nothing_about_idling():
    gate = Gate.learn(TOTAL_KW + 10, TOTAL_KW[:, None])
    assert not gate.shut(np.zeros(1)).any()
