"""Run the benchmarks: python -m tests.benchmarks.run [NAME ...] [--smoke]."""

import argparse
import json
import os
import platform
from importlib import import_module, metadata
from pathlib import Path

NAMES = ("gld", "gibbs", "relu", "flow", "own", "solver", "verdicts")
RESULTS = Path(__file__).parent / "results"


def use_one_thread():
    """Give every library one thread. This must come before NumPy and JAX are imported."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    os.environ.update(JAX_PLATFORMS="cpu", XLA_FLAGS="--xla_cpu_multi_thread_eigen=false")


def use_one_core():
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


def run_benchmark(name, smoke):
    from infmf.base.files import atomic_write

    rows = []
    for row in import_module(f"tests.benchmarks.{name}").rows(smoke):
        target = "" if row.target is None else f" (target {row.target:g})"
        line = f"{row.kind:6} {row.work} / {row.against}: {row.ratio:.2f}{target} {row.detail}"
        print(line, flush=True)
        rows.append({**row._asdict(), "ratio": round(float(row.ratio), 3)})
    if not smoke:
        text = json.dumps({"machine": machine(), "rows": rows}, indent=1, ensure_ascii=False)
        with atomic_write(RESULTS / f"speed_{name}.json") as file:
            file.write(f"{text}\n".encode())


def run_verdicts(smoke, jobs):
    from infmf.base.files import atomic_write
    from tests.benchmarks.verdicts import report, study

    runs = study(smoke, jobs)
    if not smoke:
        with atomic_write(RESULTS / "verdicts.csv") as file:
            file.write(runs.to_csv(index=False, float_format="%.4g").encode())
    print(*report(runs), sep="\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--smoke", action="store_true", help="tiny sizes; nothing is saved")
    parser.add_argument("--jobs", type=int, default=1, help="processes for verdicts")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"unknown benchmark {unknown.pop()!r}; choose from {', '.join(NAMES)}")
    names = arguments.names or NAMES
    use_one_thread()
    if "verdicts" in names:  # it times nothing, and so may have several cores
        run_verdicts(arguments.smoke, arguments.jobs)
    use_one_core()
    for name in names:
        if name != "verdicts":
            run_benchmark(name, arguments.smoke)


if __name__ == "__main__":
    main()
