"""The files of deploy/, under the programs that they are for. `make test-ports` runs these."""

import grp
import json
import os
import pwd
import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest
import requests
import yaml
from served_tasks import ALARMS, CLASSIFY, LONG_MS, Stall, task_options
from serving import CHAT, MIB, PATIENCE_SECONDS, Server, error_of, events_of, said, wait_until
from support import ROOT, TAKT, needs_ports, run, takt

pytestmark = needs_ports

DEPLOY = ROOT / "deploy"
UNIT = (DEPLOY / "takt.service").read_text()
HAPROXY = shutil.which("haproxy") or "/usr/sbin/haproxy"
KEY = "the-line-s-key"
KERNEL_MIB = 64


def read_yaml(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def manifest(kind):
    documents = yaml.safe_load_all((DEPLOY / "kubernetes/takt.yaml").read_text())
    return next(document for document in documents if document["kind"] == kind)


def alert_rules():
    groups = read_yaml("prometheus/alerts.yml")["groups"]
    return [rule for group in groups for rule in group["rules"]]


def number_after(prefix, text):
    return int(re.search(re.escape(prefix) + r"(\d+)", text)[1])


# ---- Each file by itself ----


def test_systemd_accepts_the_unit_and_finds_it_confined(tmp_path):
    unit = tmp_path / "takt.service"
    unit.write_text(UNIT.replace("/usr/bin/takt", str(TAKT)))
    assert "takt.service" not in run("systemd-analyze", "verify", "--man=no", unit).stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=15", unit)


def test_the_manifests_fit_the_schemas_of_kubernetes():
    validator = Path(sys.executable).with_name("kubernetes-validate")
    verdicts = run(validator, "--strict", DEPLOY / "kubernetes/takt.yaml").stdout
    assert verdicts.count("passed for resource") == 4


def test_every_alert_fires_when_it_should():
    run("promtool", "test", "rules", DEPLOY / "prometheus/alerts-test.yml")
    cases = read_yaml("prometheus/alerts-test.yml")["tests"]
    tested = {check["alertname"] for case in cases for check in case["alert_rule_test"]}
    assert tested == {rule["alert"] for rule in alert_rules()}


def test_the_limits_leave_room_for_the_budget_and_the_drain():
    assert number_after("MemoryMax=", UNIT) == number_after("MEMORY=", UNIT) + KERNEL_MIB

    pod = manifest("Deployment")["spec"]["template"]["spec"]
    [container] = pod["containers"]
    options = " ".join(container["args"])
    limit = f"{number_after('--memory=', options) + KERNEL_MIB}Mi"
    assert [each["memory"] for each in container["resources"].values()] == [limit, limit]
    pause_seconds = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    drain_seconds = number_after("--drain-ms=", options) / 1000
    assert pod["terminationGracePeriodSeconds"] > pause_seconds + drain_seconds


@pytest.mark.parametrize("name", ["takt.service", "Containerfile", "kubernetes/takt.yaml"])
def test_the_server_has_every_option_that_is_named(name):
    lines = (DEPLOY / name).read_text().splitlines()
    text = "\n".join(line for line in lines if "apt-get" not in line)
    named = set(re.findall(r"--\w[\w-]+", text))
    assert named
    assert named <= set(re.findall(r"--\w[\w-]+", takt("serve", "--help").stdout))


# ---- Two replicas behind HAProxy ----


def free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


def http(method, url, headers=None, **options):
    """On a connection of its own, and past any proxy that the environment names."""
    with requests.Session() as session:
        session.trust_env = False
        headers = {"Authorization": f"Bearer {KEY}"} | (headers or {})
        return session.request(method, url, headers=headers, timeout=PATIENCE_SECONDS, **options)


@contextmanager
def running(command, url, env=None, stdout=None):
    """A program, from when it answers at the URL."""

    def answers():
        assert child.poll() is None
        with suppress(requests.ConnectionError):
            return http("GET", url).ok

    with subprocess.Popen(command, env={**os.environ, **(env or {})}, stdout=stdout) as child:
        try:
            wait_until(answers)
            yield
        finally:
            child.kill()


class Proxy:
    """Inside its `with` block, HAProxy runs the shipped file in front of two new replicas."""

    SHORT = {"messages": said("Is the guard closed?"), "max_tokens": 4, "ignore_eos": True}
    SHORT |= {"temperature": 1, "seed": 7, "logprobs": True, "cache_prompt": False}
    LONG_TOKENS = 1500

    def __init__(self, model, stall, folder):
        self.options = [*model, "--allow-host", "llm.example", *task_options(folder, ALARMS)]
        self.options += ["--drain-ms", LONG_MS]
        self.stall = stall
        self.log_path = folder / "haproxy.log"
        self.address = free_address()
        self.url = f"http://{self.address}"

    def __enter__(self):
        with ExitStack() as stack:
            env = self.stall.env | {"TAKT_API_KEY": KEY}
            self.a = stack.enter_context(Server(*self.options, key=KEY, env=env))
            self.b = stack.enter_context(Server(*self.options, key=KEY, env=env))
            settings = {
                "PROXY_ADDRESS": self.address,
                "PROXY_USER": pwd.getpwuid(os.getuid()).pw_name,
                "PROXY_GROUP": grp.getgrgid(os.getgid()).gr_name,
                "REPLICA_A": f"127.0.0.1:{self.a.port}",
                "REPLICA_B": f"127.0.0.1:{self.b.port}",
            }
            command = [HAPROXY, "-dW", "-f", DEPLOY / "haproxy.cfg"]
            log = stack.enter_context(self.log_path.open("w"))
            stack.enter_context(running(command, f"{self.url}/ready", settings, log))
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *failure):
        self.stack.close()

    def chat(self, conversation=None, stream=False, padding=0, **body):
        headers = {"X-Conversation-Id": conversation} if conversation else {}
        data = json.dumps(self.SHORT | body | {"stream": stream}) + " " * padding
        reply = http("POST", self.url + CHAT, headers, data=data, stream=stream)
        assert reply.status_code == 200, reply.text
        return reply

    def conversation_on(self, name):
        conversations = (f"shift-{number}" for number in range(64))
        return next(each for each in conversations if replica_of(self.chat(each)) == name)

    def begin_stream(self, conversation):
        """Returns once the first event has come. The answer takes a second or more."""
        reply = self.chat(conversation, stream=True, max_tokens=self.LONG_TOKENS, logprobs=False)
        lines = reply.iter_lines(chunk_size=None, decode_unicode=True)
        assert next(lines).startswith("data: ")
        return lines


def replica_of(reply):
    return reply.headers["X-Replica"]


def assert_ends_well(lines):
    rest = "\n".join(lines)
    assert events_of(rest)[-1]["takt"]["finish"] == "max_tokens"
    assert rest.rstrip().endswith("data: [DONE]")


@pytest.fixture
def proxy(slow_toy, stall, tmp_path):
    """For a test that ends a replica."""
    with Proxy(slow_toy, stall, tmp_path) as started:
        yield started


@pytest.fixture(scope="module")
def shared_proxy(slow_toy, stall_shim, tmp_path_factory):
    folder = tmp_path_factory.mktemp("proxy")
    with Proxy(slow_toy, Stall(stall_shim, folder), folder) as started:
        yield started


def test_a_conversation_stays_on_one_replica(shared_proxy):
    for name in "ab":
        conversation = shared_proxy.conversation_on(name)
        assert {replica_of(shared_proxy.chat(conversation)) for _ in range(8)} == {name}


def test_other_requests_are_spread_and_get_the_same_seeded_answer(shared_proxy):
    replies = {
        replica_of(reply): reply.json() for reply in (shared_proxy.chat() for _ in range(16))
    }
    assert replies.keys() == {"a", "b"}
    assert replies["a"]["choices"] == replies["b"]["choices"]
    assert replies["a"]["choices"] != shared_proxy.chat(seed=8).json()["choices"]


def test_the_replicas_still_check_the_host_and_admin_routes_are_kept_out(shared_proxy):
    models = f"{shared_proxy.url}/v1/models"
    assert http("GET", models, {"Host": "llm.example"}).ok
    refusal = http("GET", models, {"Host": "other.example"})
    assert error_of(refusal, 403)["code"] == "host_not_allowed"

    admin = http("GET", f"{shared_proxy.url}/admin/models")
    assert admin.status_code == 403
    assert "X-Replica" not in admin.headers


def test_a_killed_replica_fails_only_its_streams_in_flight(proxy):
    on_a, on_b = proxy.conversation_on("a"), proxy.conversation_on("b")
    expected = proxy.chat(on_a).json()["choices"]
    doomed, spared = proxy.begin_stream(on_a), proxy.begin_stream(on_b)
    with ThreadPoolExecutor() as threads:
        with proxy.stall:
            unanswered = [
                threads.submit(proxy.chat, on_a),
                threads.submit(proxy.chat, on_a, padding=MIB // 4 - 1024),
            ]
            wait_until(lambda: proxy.a.open_requests() == 3)
            assert proxy.b.open_requests() == 1
            proxy.a.kill()
        # These come before the health check has noticed.
        later = [proxy.chat(conversation) for conversation in [on_a, on_b, None] * 4]
        replies = later + [each.result() for each in unanswered]

    assert {replica_of(reply) for reply in replies} == {"b"}
    assert all(reply.json()["choices"] == expected for reply in replies)
    assert_ends_well(spared)
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        list(doomed)


def test_a_drain_fails_nothing_though_the_health_check_fails(proxy):
    on_a = proxy.conversation_on("a")
    stream = proxy.begin_stream(on_a)
    with ThreadPoolExecutor() as threads:
        with proxy.stall:
            unanswered = threads.submit(proxy.chat, on_a)
            wait_until(lambda: proxy.a.open_requests() == 2)
            proxy.a.child.terminate()
            wait_until(lambda: proxy.a.get("/ready").status_code == 503)
            refused = threads.submit(proxy.chat, on_a)
            wait_until(lambda: "replicas/a is DOWN" in proxy.log_path.read_text())
        assert replica_of(unanswered.result()) == "a"
        assert replica_of(refused.result()) == "b"
    assert_ends_well(stream)
    assert proxy.a.child.wait(PATIENCE_SECONDS) == 0
    assert replica_of(proxy.chat(on_a)) == "b"


# ---- Prometheus ----


@pytest.fixture(scope="module", autouse=True)
def prometheus_url(shared_proxy, tmp_path_factory):
    """Its first scrapes take ten seconds, so it starts before the other tests."""
    shared_proxy.a.answer(CLASSIFY, input="a leak")
    folder = tmp_path_factory.mktemp("prometheus")
    shutil.copytree(DEPLOY / "prometheus", folder, dirs_exist_ok=True)
    (folder / "takt-api-key").write_text(KEY)
    targets = [f"127.0.0.1:{replica.port}" for replica in (shared_proxy.a, shared_proxy.b)]
    # A cluster's discovery gives these labels.
    groups = [{"targets": [each], "labels": {"namespace": "line", "pod": each}} for each in targets]
    (folder / "replicas.yml").write_text(yaml.safe_dump(groups))
    run("promtool", "check", "config", folder / "prometheus.yml")

    address = free_address()
    options = [f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/data"]
    command = ["prometheus", *options, f"--web.listen-address={address}"]
    with running(command, f"http://{address}/-/ready"):
        yield f"http://{address}"


@pytest.fixture
def prometheus(prometheus_url):
    """Calls its API, once it has scraped both replicas."""

    def call(route, **parameters):
        reply = http("GET", f"{prometheus_url}/api/v1/{route}", params=parameters)
        assert reply.ok, reply.text
        return reply.json()["data"]

    wait_until(lambda: len(call("query", query="up")["result"]) == 2)
    return call


def dashboard_queries():
    panels = json.loads((DEPLOY / "grafana-dashboard.json").read_text())["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    return [each.replace("$instance", ".*").replace("$__rate_interval", "1m") for each in queries]


def test_prometheus_scrapes_both_replicas_and_runs_the_rules(prometheus):
    assert [target["health"] for target in prometheus("targets")["activeTargets"]] == ["up", "up"]

    def evaluated_rules():
        rules = [rule for group in prometheus("rules")["groups"] for rule in group["rules"]]
        return all(rule["health"] != "unknown" for rule in rules) and rules

    rules = wait_until(evaluated_rules)
    assert [rule["health"] for rule in rules] == ["ok"] * len(alert_rules())
    assert [rule["name"] for rule in rules if rule["state"] == "firing"] == []


def test_every_query_is_accepted_and_all_that_it_selects_exists(prometheus):
    for query in dashboard_queries() + [rule["expr"] for rule in alert_rules()]:
        prometheus("query", query=query)
        selectors = re.findall(r"\b(?:takt_\w+|process_\w+|up)(?:\{[^}]*\})?", query)
        assert selectors
        for selector in selectors:
            assert prometheus("query", query=selector)["result"], selector


def test_the_autoscaler_gets_a_queue_depth_for_each_pod(prometheus):
    [rule] = read_yaml("kubernetes/adapter-rules.yaml")["rules"]
    [metric] = manifest("HorizontalPodAutoscaler")["spec"]["metrics"]
    assert metric["pods"]["metric"]["name"] == rule["name"]["as"]

    [name] = {each["__name__"] for each in prometheus("series", **{"match[]": rule["seriesQuery"]})}
    assert re.search(rule["name"]["matches"], name)
    blanks = {"Series": name, "LabelMatchers": 'namespace="line"', "GroupBy": "pod"}
    query = re.sub(r"<<\.(\w+)>>", lambda match: blanks[match[1]], rule["metricsQuery"])
    assert [each["value"][1] for each in prometheus("query", query=query)["result"]] == ["0", "0"]
