from kvclass.cli.history import described


def test_a_repair_is_called_a_repair():
    assert list(described({"reload": True})) == ["store: repaired"]
