"""Which way frames should go, given the faults: routes, rings, and the ways round further faults."""
