"""What a Redis server's settings mean for a learner that it holds."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

import redis

from onlinelin.sharing.store import Diagnosis


def diagnose(node: Any, keys: tuple[bytes, ...]) -> Diagnosis:
    """`node` is a client of the one server that holds `keys`."""
    # Imitations of Redis leave some fields out.
    info: dict[str, Any] = defaultdict(str, node.info())
    policy, limit = info["maxmemory_policy"], info["maxmemory"]
    try:
        fsync = node.config_get("appendfsync")["appendfsync"]
    except (redis.ResponseError, KeyError):  # Managed services often hide CONFIG.
        fsync = "unknown"
    name = "valkey" if "valkey_version" in info else "redis"
    facts = {
        "store": f"{name} {info[f'{name}_version']}",
        "persistence": f"append-only, fsync {fsync}"
        if info["aof_enabled"]
        else "no append-only file",
        "eviction": policy if limit else "no memory limit",
        "replicas": str(info["connected_slaves"]),
    }
    problems = []
    if not info["aof_enabled"]:
        problems.append("A restart loses everything since the last save. Set appendonly yes.")
    if limit and policy.startswith("allkeys"):
        problems.append(
            f"With {policy}, Redis may evict the learner. Set maxmemory-policy noeviction."
        )
    if info["role"] == "slave":
        problems.append("This server is a replica, so nothing can be recorded. Use the primary.")
    used = None
    with suppress(redis.ResponseError):
        used = sum(node.memory_usage(key) or 0 for key in keys)
    free = limit - info["used_memory"] if limit else None
    return Diagnosis(facts, problems, int(node.hget(keys[0], "retention") or 0), used, free)
