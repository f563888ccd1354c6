import cellring


def test_every_public_name_loads_and_no_other_does():
    assert all(callable(getattr(cellring, name)) for name in cellring.__all__)
    assert set(cellring.__all__) <= set(dir(cellring))
    assert not hasattr(cellring, "Labs")
