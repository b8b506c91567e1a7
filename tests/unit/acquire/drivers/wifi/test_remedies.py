import pytest

from acquire.drivers.wifi.commands import command_error


@pytest.mark.parametrize(
    ("output", "remedy"),
    [
        ("recv: No buffer space available", "rmem_default"),
        ("Unable to transmit packet: No buffer space available", "transmit queue"),
        ("Error opening LORCON interface", "mon0"),
        ("libraries: liborcon-1.0.0.so: cannot open shared object file: No such file", "ldconfig"),
        ("Unknown symbol in module, or unknown parameter (see dmesg)", "stock driver"),
    ],
)
def test_a_programs_last_words_choose_the_remedy(output, remedy):
    assert remedy in command_error("It exited", 1, output).remedy
