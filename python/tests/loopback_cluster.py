"""A small Ray cluster that neither listens on nor contacts anything but loopback."""

import contextlib
import os
import secrets
import tempfile
from unittest import mock

SETTINGS = {
    # Otherwise Ray swaps loopback for the address by which it would reach the internet.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
}
NODE = {
    "num_cpus": 1,
    "node_ip_address": "127.0.0.1",
    "object_store_memory": 100 << 20,
    "include_dashboard": False,
    # Having found a TPU, Ray would ask a metadata address about it.
    "resources": {"TPU": 0},
}


@contextlib.contextmanager
def two_nodes():
    """Starts it, and connects. Ray reads some settings on import, so import it only inside."""
    # Not under pytest's folder: a socket's path is too short for that.
    with (
        tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder,
        mock.patch.dict(os.environ, SETTINGS, RAY_TMPDIR=folder),
    ):
        import ray
        from ray.cluster_utils import Cluster

        assert not ray._private.ray_constants.ENABLE_RAY_CLUSTER, "Ray was imported too early"
        cluster = Cluster()
        try:
            # With the dashboard and statistics both off, Ray still starts the dashboard's process,
            # and that asks the clouds' metadata addresses where it is running.
            with mock.patch("ray._private.node.Node.start_api_server"):
                cluster.add_node(**NODE)
            cluster.add_node(**NODE)
            ray.init(cluster.address, _node_ip_address="127.0.0.1", log_to_driver=False)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()
