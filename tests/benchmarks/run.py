"""Run the speed benchmarks on one core: python -m tests.benchmarks.run [NAME ...] [--smoke]."""

import argparse
import json
import os
import platform
from importlib import import_module, metadata
from pathlib import Path

NAMES = ("gld", "gibbs", "relu", "flow", "own")
RESULTS = Path(__file__).parent / "results"


def use_one_core():
    """Give every library one thread. This must come before NumPy and JAX are imported."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    os.environ.update(JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_cpu_multi_thread_eigen=false")
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def machine():
    from threadpoolctl import threadpool_info

    from tests.benchmarks.timing import matmul_rate

    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    return {
        "processor": names[0] if names else platform.processor(),
        "blas": f"{blas['internal_api']} {blas['version']} ({blas.get('architecture')} kernel)",
        "gflops_float32": round(matmul_rate("float32") / 1e9),
        "versions": {
            name: metadata.version(name) for name in ("numpy", "numba", "jax", "blackjax")
        },
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--smoke", action="store_true", help="tiny sizes; nothing is saved")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"unknown benchmark {unknown.pop()!r}; choose from {', '.join(NAMES)}")
    use_one_core()
    from infmf.base.files import atomic_write

    for name in arguments.names or NAMES:
        rows = []
        for row in import_module(f"tests.benchmarks.{name}").rows(arguments.smoke):
            target = "" if row.target is None else f" (target {row.target:g})"
            line = f"{row.kind:6} {row.work} / {row.against}: {row.ratio:.2f}{target} {row.detail}"
            print(line, flush=True)
            rows.append({**row._asdict(), "ratio": round(float(row.ratio), 3)})
        if not arguments.smoke:
            text = json.dumps({"machine": machine(), "rows": rows}, indent=1, ensure_ascii=False)
            with atomic_write(RESULTS / f"speed_{name}.json") as file:
                file.write(f"{text}\n".encode())


if __name__ == "__main__":
    main()
