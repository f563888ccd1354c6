"""What is known of a user's app and lab options before anything starts."""

import pytest

from cellring import InputError, LabOptions
from cellring.lab.apps import framework_for


@pytest.fixture(autouse=True)
def apps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "course").mkdir()
    for name, text in {
        "old.py": "from ryu.base import app_manager",
        "new.py": "import os_ken.base.app_manager",
        "either.py": "try:\n    import ryu\nexcept ImportError:\n    import os_ken",
        "course/child.py": "import json\nfrom parent import Base",
        "course/parent.py": "from ryu.app import simple_switch_13",
        "python2.py": "import ryu\n\nprint 'hello'",
    }.items():
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize(
    ("options", "framework"),
    [
        ({}, "os-ken"),
        ({"app": "old.py"}, "ryu"),
        ({"app": "old"}, "ryu"),
        ({"app": "new.py"}, "os-ken"),
        ({"app": "course/child.py"}, "ryu"),
        ({"app": "course.parent"}, "ryu"),
        ({"app": ["either.py", "ryu.app.ofctl_rest"]}, "ryu"),
        ({"app": "either.py", "framework": "ryu"}, "ryu"),
    ],
)
def test_the_framework_follows_the_imports(options, framework):
    assert framework_for(LabOptions(**options)) == framework


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"app": "python2.py"}, r"syntax error: .*python2.py, line 3"),
        ({"app": "absent.py"}, "no file absent.py"),
        ({"app": ["old.py", "new.py"]}, "new.py is written for os-ken, but old.py is for ryu"),
        ({"app": "old.py", "framework": "os-ken"}, "written for ryu, but --framework"),
        ({"app": "old.py", "app_config": "absent.conf"}, "no file absent.conf"),
        ({"app": "old.py", "publish": "80a"}, "not a port"),
        ({"app": "old.py", "controller": ":6653"}, "give only one"),
        ({"publish": 8080}, "for use with --app"),
        ({"controller": "remote"}, "127.0.0.1:6653"),
        ({"controller": "localhost:70000"}, "not a port"),
        ({"mtu": "900"}, "from 1500"),
    ],
)
def test_mistakes_are_named(options, cause):
    with pytest.raises(InputError, match=cause):
        framework_for(LabOptions(**options))
