"""Deleting container volumes, and the parts of a cluster that hold data or serve users."""

from collections.abc import Iterator

from headway.guard.families.phrases import is_rehearsal, mentions_production, says, tokens
from headway.guard.model import Denial, Invocation, Rule
from headway.guard.names import words
from headway.guard.paths import Site
from headway.shell.wrappers import split_options

VOLUMES = Rule(
    "container-data",
    "This deletes container volumes, or every container or image on the machine",
    "Leave the volumes (`docker compose down` without -v), and remove containers and images by name",
    refuses=("docker compose down -v", "docker volume prune", "docker rm -f $(docker ps -aq)", "podman system reset"),
    permits=("docker compose down", "docker rm -f web", "docker image prune -f", "docker run -v data:/d app down"),
)
CLUSTER = Rule(
    "cluster-delete",
    "This deletes a namespace, a release, a workload or stored data from a cluster",
    "Preview it with --dry-run and let the user delete it; `kubectl rollout restart` restarts a workload",
    refuses=("kubectl delete ns shop", "kubectl -n a delete pods --all", "kubectl delete pvc/data", "helm uninstall a"),
    permits=("kubectl delete pod web-1", "kubectl delete ns shop --dry-run=client", "kubectl delete -f job.yaml"),
)

_DOCKER_VALUED = "-H -c -p --host --context --file --project-name --profile --env-file --project-directory"
_LOSES_DATA = (
    "volume prune, volume rm, volume remove, system prune --volumes, system prune -a, system prune --all, "
    "system reset, down -v, down --volumes, stack rm"
)
_KUBECTL_VALUED = "-n -f -k -l -o --namespace --context --kubeconfig --filename --selector"
_LASTING = words(
    "namespace ns project persistentvolume pv persistentvolumeclaim pvc customresourcedefinition crd node no "
    "statefulset sts deployment deploy all"
)


def check(command: Invocation, site: Site) -> Iterator[Denial]:
    if is_rehearsal(command):
        return
    if command.program in ("helm", "helmfile"):
        operands, _ = split_options(
            command.arguments, "-n -e -f --namespace --kube-context --kubeconfig", anywhere=True
        )
        if operands[:1] in (("uninstall",), ("delete",), ("del",), ("un",), ("destroy",)):
            yield CLUSTER.deny(command.line)
    elif command.program in ("kubectl", "oc", "k"):
        if _deletes_from_cluster(command):
            yield CLUSTER.deny(command.line)
    elif _loses_data(command):
        yield VOLUMES.deny(command.line)


def _loses_data(command: Invocation) -> bool:
    operands, _ = split_options(command.arguments, _DOCKER_VALUED, anywhere=True)
    if {"run", "exec", "build"}.intersection(operands[:3]):
        return False
    # `*` is what an unfiltered `docker ps -q` prints.
    return says(command, _LOSES_DATA) or ("*" in operands and says(command, "rm, rmi"))


def _deletes_from_cluster(command: Invocation) -> bool:
    operands, options = split_options(command.arguments, _KUBECTL_VALUED, anywhere=True)
    if operands[:1] != ("delete",):
        return False
    if tokens([options.get("-n") or options.get("--namespace", "")]) & {"dev", "test"} and "--all" not in options:
        return mentions_production(command.arguments)
    named = [operand.partition("/")[0] for at, operand in enumerate(operands) if at == 1 or "/" in operand]
    kinds = {kind.partition(".")[0] for name in named for kind in name.lower().split(",")}
    if {"--all", "-A", "--all-namespaces"} & options.keys() or any({kind, kind[:-1]} & _LASTING for kind in kinds):
        return True
    comes_back = kinds and kinds <= {"pod", "pods", "po", "job", "jobs"}
    return not comes_back and mentions_production(command.arguments)
