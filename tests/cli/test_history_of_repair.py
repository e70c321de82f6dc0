from kvclass.cli.history import _described


def test_a_repair_is_called_a_repair():
    assert list(_described({"reload": True})) == ["store: repaired"]
