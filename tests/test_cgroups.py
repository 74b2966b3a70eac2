"""The limits that takt reads from its cgroup, on made-up files in the place of the system's."""

import pytest
from support import ROOT, run, takt_json

# A sanitizer must be the first library.
pytestmark = pytest.mark.full_speed

VERSION_1 = {
    "cpu/box/cpu.cfs_quota_us": "100000",
    "cpu/box/cpu.cfs_period_us": "100000",
    "memory/box/memory.limit_in_bytes": str(200 << 20),
}
VERSION_2 = {"box/cpu.max": "100000 100000", "box/memory.max": str(200 << 20)}


@pytest.fixture(scope="module")
def cgroup_shim(tmp_path_factory):
    shim = tmp_path_factory.mktemp("shim") / "cgroup.so"
    run("cc", "-shared", "-fPIC", "-o", shim, ROOT / "tests/cgroup_shim.c")
    return shim


@pytest.mark.parametrize(
    ("groups", "limits"),
    [
        ("4:memory:/box\n3:cpu,cpuacct:/box/inner\n", VERSION_1),
        ("4:memory:/box\n3:cpuacct,cpu:/box\n", VERSION_1),
        ("4:memory:/box\n3:cpuset:/\n2:cpuacct:/\n1:cpu:/box\n0::/\n", VERSION_1),
        ("0::/box/inner\n", VERSION_2),
        ("1:name=systemd:/sshd@fe80::1.service\n0::/box\n", VERSION_2),
    ],
    ids=["joined", "reversed", "apart", "version 2", "colons in a name"],
)
def test_a_cgroups_limits_are_found(cgroup_shim, tmp_path, groups, limits):
    files = {f"sys/fs/cgroup/{name}": text for name, text in limits.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    env = {"LD_PRELOAD": str(cgroup_shim), "MADE_UP": str(tmp_path)}
    machine = takt_json("doctor", env=env)["machine"]
    assert (machine["cores"], machine["available_mib"]) == (1, 200)
