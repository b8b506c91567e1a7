import json

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from rigs import Rig, bundled_rigs, load_rig
from rigs.design.check import check_rig
from rigs.design.writing import rig_schema, rig_text
from rigs.loading import rig_file
from tests.support.rig_files import VALID_RIG


@pytest.mark.parametrize("name", bundled_rigs())
def test_bundled_rigs_pass_and_survive_rewriting(name, tmp_path):
    assert check_rig(rig_file(name)).errors == []
    (file := tmp_path / "copy.yaml").write_text(text := rig_text(rig := load_rig(name)))
    assert load_rig(file) == rig
    jsonschema.validate(json.loads(json.dumps(yaml.safe_load(text))), json.loads(rig_schema()))


@given(st.text(min_size=1, max_size=100))
def test_any_name_stays_a_name(tmp_path_factory, name):
    (file := tmp_path_factory.mktemp("rig") / "a.yaml").write_bytes(
        rig_text(Rig(format=1, name=name)).encode()
    )
    assert load_rig(file).name == name


def test_the_schema_refuses_a_mistyped_key():
    data = json.loads(json.dumps(yaml.safe_load(VALID_RIG.replace("height", "hight"))))
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(data, json.loads(rig_schema()))
