"""A store that is crowded with bulk finishes it, and serves the others."""

from harness.neighbour import Payment


def test_large_outputs_at_once_cost_a_neighbour_nothing(box):
    payment = Payment(box)
    box.service("big", "rouse step s -- head -c 3000000 /dev/zero | wc -c")
    daemon = box.daemon()
    payment.begin(daemon)
    names = [daemon.start("big", f"b{number}") for number in range(8)]
    assert [daemon.result(name) for name in names] == ["3000000\n"] * 8
    payment.finish(daemon)
    daemon.until_health("ok")
