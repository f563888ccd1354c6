"""Which way frames should go, given the faults: routes, rings, and ways round further faults."""
