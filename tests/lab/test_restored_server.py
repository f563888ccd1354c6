from cellring import Lab
from cellring.traffic.checks import check_broadcasts
from tests.helpers import wait_until


def test_a_restored_server_is_heard_as_soon_as_the_repair_is_reported():
    with Lab("dcell,4,1") as lab:
        lab.fail("h7")
        repair_of_the_failure = lab.wait_converged()["last_repair"]
        lab.restore("h7")
        # The old rules stay for over 200 ms after this, and the broadcast must not wait for them.
        wait_until(lambda: lab.status()["last_repair"] != repair_of_the_failure)
        delivery = check_broadcasts(lab, [7], [range(lab.fabric.servers)])
        assert (delivery.missing, delivery.repeated) == ([], [])
