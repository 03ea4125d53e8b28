"""Sharing out this machine's GPUs and cores among workers."""

import os
import subprocess

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


def worker_environments(workers: int, device: str) -> list[dict[str, str]]:
    """Variables for each worker, which reach a user's own system as well as ours."""
    if workers == 1:
        return [{}]
    limited_by_user = any(name in os.environ for name in _THREAD_VARIABLES)
    threads = {} if limited_by_user else thread_limits(max(1, _cores() // workers))
    gpus = _gpus() if device in ("auto", "cuda") else []
    if not gpus:
        return [threads] * workers
    return [{**threads, "CUDA_VISIBLE_DEVICES": gpus[i % len(gpus)]} for i in range(workers)]


def thread_limits(threads: int) -> dict[str, str]:
    return dict.fromkeys(_THREAD_VARIABLES, str(threads))


def _cores() -> int:
    if hasattr(os, "sched_getaffinity"):  # A job's share of a node, not the whole node.
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def _gpus() -> list[str]:
    if "CUDA_VISIBLE_DEVICES" in os.environ:
        return os.environ["CUDA_VISIBLE_DEVICES"].replace(",", " ").split()
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    try:
        listing = subprocess.run(query, capture_output=True, text=True, check=True, timeout=30)
    except (OSError, subprocess.SubprocessError):
        return []
    return listing.stdout.split()
