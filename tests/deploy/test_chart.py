"""The Helm chart, on a real control plane. It has no node, so no pod starts."""

import base64
import json
import os
import subprocess
import urllib.request

import pytest
import tomlkit
import yaml

from tests.support.manual import ROOT
from tests.support.programs import COMMAND, crowdbaro, eventually, free_port, listening, tool
from tests.support.sites import masts

CHART = ROOT / "deploy/helm/crowdbaro"
NEEDED = "--set=image.repository=crowdbaro,accountsSecret=accounts"


@pytest.fixture
def site(tmp_path):
    (path := tmp_path / "site.toml").write_text(tomlkit.dumps(masts([(0, 0), (300, 0), (600, 0)])))
    assert crowdbaro("areas", path, "--cameras", 1, "--write").returncode == 0
    return path


@pytest.fixture
def cluster(started, tmp_path):
    """Runs helm or kubectl on it."""
    store, peers, port = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port()
    clients = f"--listen-client-urls={store}", f"--advertise-client-urls={store}"
    started("etcd", f"--data-dir={tmp_path / 'etcd'}", *clients, f"--listen-peer-urls={peers}")
    tool("openssl", "genrsa", "-out", key := tmp_path / "key.pem", 2048)
    (tmp_path / "tokens").write_text("test-token,admin,1,system:masters\n")
    started(
        "kube-apiserver",
        *(f"--etcd-servers={store}", f"--secure-port={port}", f"--cert-dir={tmp_path}", "--bind-address=127.0.0.1"),
        *("--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"),
        *(f"--service-account-key-file={key}", f"--service-account-signing-key-file={key}"),
        *("--service-account-issuer=test", f"--token-auth-file={tmp_path / 'tokens'}"),
    )
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(tmp_path / "apiserver.crt")}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "test",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": "test-token"}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test", "namespace": "event"}}],
    }
    (tmp_path / "config").write_text(json.dumps(config))
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "KUBECONFIG": str(tmp_path / "config")}
    eventually(lambda: listening(port), 60)
    eventually(lambda: tool("kubectl", "get", "--raw=/readyz", env=environment, check=False) == "ok", 60, 0.5)
    return lambda *words, **options: tool(*words, env=environment, **options)


def test_a_cluster_takes_a_deployment_and_a_volume_for_each_area(cluster, site):
    cluster("kubectl", "create", "namespace", "event")
    cluster("kubectl", "create", "serviceaccount", "default")
    cluster("kubectl", "label", "namespace", "event", "pod-security.kubernetes.io/enforce=restricted")
    own = "--set=areas.a2.gpu=true,areas.a2.passwordsSecret=east,ingress.domain=example.org,ingress.tlsSecret=tls"
    values = CHART, f"--set-file=site={site}", NEEDED, own
    assert "0 chart(s) failed" in cluster("helm", "lint", "--strict", *values)
    cluster("helm", "install", "fest", *values)

    def objects(kind):
        found = json.loads(cluster("kubectl", "get", kind, "-o=json"))["items"]
        return {each["metadata"]["name"].removeprefix("fest-"): each for each in found}

    deployments = objects("deployments")
    assert list(deployments) == list(objects("pvc")) == list(objects("services")) == ["a1", "a2", "a3", "hub"]
    assert base64.b64decode(objects("secrets")["site"]["data"]["site.toml"]).decode() == site.read_text()
    for name, deployment in deployments.items():  # as its controller would, to see what admission makes of the pod
        pod = {
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": name},
            "spec": deployment["spec"]["template"]["spec"],
        }
        spec = json.loads(cluster("kubectl", "create", "-f=-", "-o=json", input=json.dumps(pod)))["spec"]
        assert [each["tolerationSeconds"] for each in spec["tolerations"] if each["effect"] == "NoExecute"] == [10, 10]
        (container,) = spec["containers"]
        special = "nvidia.com/gpu" in container["resources"]["limits"], container["image"].endswith("-gpu")
        assert {*special, "envFrom" in container} == {name == "a2"}

    text = site.read_text()
    site.write_text(text[: text.index("[areas.a3]")])
    cluster("helm", "upgrade", "fest", *values)
    assert {name: each["metadata"]["generation"] for name, each in objects("deployments").items()} == {
        "a1": 1,
        "a2": 1,
        "hub": 1,
    }
    assert "a3" in objects("pvc")


def test_the_pods_arguments_start_a_service_that_passes_its_probe(started, site, tmp_path, mosquitto):
    text = site.read_text().replace("mqtt://127.0.0.1", mosquitto.url)
    site.write_text(text.replace("rtsp://127.0.0.1", f"rtsp://127.0.0.1:{free_port()}"))
    crowdbaro("user", "add", "ana", "--role", "admin", "--token", "--data-dir", tmp_path / "accounts")
    objects = yaml.safe_load_all(tool("helm", "template", "fest", CHART, f"--set-file=site={site}", NEEDED))
    for deployment in [each for each in objects if each["kind"] == "Deployment"][-2:]:
        (container,), port = deployment["spec"]["template"]["spec"]["containers"], free_port()
        here = {"/site/site.toml": site, "/data": tmp_path / str(port), "/accounts": tmp_path / "accounts"}
        words = [str(here.get(each, each)) for word in container["args"] for each in word.split("=")]
        started(*COMMAND, *(word.replace("0.0.0.0", "127.0.0.1") for word in words), "--port", port)

        def passes(address=f"http://127.0.0.1:{port}{container['livenessProbe']['httpGet']['path']}"):
            try:
                return urllib.request.urlopen(address).status == 200
            except OSError:
                return False

        eventually(passes, 30)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ("--set=areas.nort.gpu=true", "no such area"),
        ("--set=accountsSecret=", "need accounts"),
        ("--set=ingress.domain=x.org", "need TLS"),
    ],
)
def test_wrong_values_are_refused(site, values, message):
    with pytest.raises(subprocess.SubprocessError, match=message):
        tool("helm", "template", "fest", CHART, f"--set-file=site={site}", NEEDED, values)
