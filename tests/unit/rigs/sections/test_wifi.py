import pytest
from pydantic import ValidationError

from rigs import dump_model, load_model
from rigs.sections.wifi import WifiSetup


def setup(**keys):
    nodes = {"transmitter": {"position": [0, 0]}, "receivers": {"r1": {"position": [1, 0]}}}
    return WifiSetup.model_validate({"channel": 64, "packet_rate": 1000} | nodes | keys)


@pytest.mark.parametrize(
    ("channel", "bandwidth", "megahertz", "word"),
    [
        (64, "HT20", 5320, 0x4101),
        (64, "ht40-", 5310, 0x4901),
        (149, "HT40+", 5755, 0x4901),
        (6, "HT40+", 2447, 0x4901),
        (14, "HT20", 2484, 0x4101),
    ],
)
def test_the_carrier_is_the_centre_of_the_band_in_use(channel, bandwidth, megahertz, word):
    wifi = setup(channel=channel, bandwidth=bandwidth)
    assert (wifi.carrier_hz, wifi.sent_rate_word) == (megahertz * 1e6, word)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"bandwidth": "HT40+"}, "write HT20 or HT40-"),
        ({"channel": 165, "bandwidth": "HT40-"}, "write HT20"),
        ({"rate_word": "0x4001"}, "gives no CSI"),
        ({"rate_word": "0x4901"}, "write 0x4101"),
        ({"rate_word": "0x4113"}, "3 stream"),
        ({"rate_word": "fast"}, "like 0x4101"),
        ({"tools": {"logger": ["log_to_file", "a.dat"]}}, "where the log's name goes"),
    ],
)
def test_settings_that_give_no_csi_are_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        setup(**keys)


def test_a_node_overrides_single_tools_also_after_saving(tmp_path):
    wifi = setup(
        rate_word="0x1c113",
        tools={"sudo": [], "spool": "/data"},
        transmitter={"position": [0, 0], "tools": {"module": "iwlagn", "spool": ".xgait/spool"}},
    )
    (tmp_path / "wifi.yaml").write_text(dump_model(wifi))
    for version in (wifi, load_model(tmp_path / "wifi.yaml", WifiSetup)):
        tools = version.tools_of(version.transmitter)
        assert (tools.sudo, tools.module, tools.spool) == ((), "iwlagn", ".xgait/spool")
        assert version.tools_of(version.receivers["r1"]).module == "iwlwifi"
        assert version.streams == 3
