"""A store that is crowded with bulk finishes it, and serves the others."""


def test_large_outputs_at_once_cost_a_neighbour_nothing(box):
    gate = box.gate()
    box.service("big", "rouse step s -- head -c 3000000 /dev/zero | wc -c")
    box.service("pay", "rouse step pay --once -- sh -c './gate; echo paid'")
    daemon = box.daemon()
    daemon.start("pay", "innocent")
    gate.reached()
    names = [daemon.start("big", f"b{number}") for number in range(8)]
    assert [daemon.result(name) for name in names] == ["3000000\n"] * 8
    gate.open()
    assert (daemon.result("innocent"), len(gate.pids())) == ("paid\n", 1)
    daemon.until_health("ok")
