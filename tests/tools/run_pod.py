"""Runs a Job's pod with bubblewrap: its containers in turn, each with only its own mounts and variables.

Usage: run_pod.py JOB INDEX CLAIMS_FOLDER PROGRAM [NAME=VALUE...]
The Job, its secrets and its config maps come from the API server, through kubectl. The host's /usr and PROGRAM stand for the
image. The variables override each container's, and the folders in $SHOW are visible too.
"""
import base64
import json
import os
import pathlib
import subprocess
import sys
import tempfile


def get(kind, name):
    return json.loads(subprocess.check_output(["kubectl", "get", kind, name, "-o", "json"]))


def secret(name):
    return {key: base64.b64decode(value) for key, value in get("secret", name)["data"].items()}


def make_volume(volume, folder):
    if "persistentVolumeClaim" in volume:
        folder = pathlib.Path(claims, volume["persistentVolumeClaim"]["claimName"])
    folder.mkdir(parents=True, exist_ok=True)
    files = secret(volume["secret"]["secretName"]) if "secret" in volume else {}
    if "configMap" in volume:
        found = get("configmap", volume["configMap"]["name"])
        files = {key: text.encode() for key, text in found.get("data", {}).items()}
        files |= {key: base64.b64decode(text) for key, text in found.get("binaryData", {}).items()}
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def value(variable):
    source = variable.get("valueFrom", {}).get("secretKeyRef")
    return secret(source["name"])[source["key"]].decode() if source else variable.get("value", "")


job, index, claims, program, *overrides = sys.argv[1:]
pod = get("job", job)["spec"]["template"]["spec"]
with tempfile.TemporaryDirectory() as scratch:
    volumes = {volume["name"]: make_volume(volume, pathlib.Path(scratch, volume["name"])) for volume in pod["volumes"]}
    for container in pod.get("initContainers", []) + pod["containers"]:
        command = ["bwrap", "--dev", "/dev", "--proc", "/proc", "--unshare-pid", "--dir", "/tmp", "--dir", "/var/tmp", "--dir", "/root",
                   "--ro-bind", program, "/opt/nvbuild", "--chdir", container.get("workingDir", "/")]
        for path in ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", *os.environ.get("SHOW", "").split()]:
            command += ["--ro-bind-try", path, path]
        for mount in container["volumeMounts"]:
            command += ["--ro-bind" if mount.get("readOnly") else "--bind", volumes[mount["name"]], mount["mountPath"]]
        variables = {"PATH": "/opt:/usr/sbin:/usr/bin", "HOME": "/root", "JOB_COMPLETION_INDEX": index}
        variables |= {variable["name"]: value(variable) for variable in container["env"]}
        variables |= dict(override.split("=", 1) for override in overrides)
        print("container", container["name"], flush=True)
        status = subprocess.call(command + container["command"] + container["args"], env=variables)
        if status:
            sys.exit(status)
