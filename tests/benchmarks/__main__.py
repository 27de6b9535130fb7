"""Runs every benchmark, or the one that is named, with its arguments."""

import subprocess
import sys
from pathlib import Path

scripts = sorted(path.stem for path in Path(__file__).parent.glob("[a-z]*.py") if '"__main__"' in path.read_text())
if sys.argv[1:] and sys.argv[1] not in scripts:
    sys.exit(f"The benchmarks are: {', '.join(scripts)}.")
for name, *arguments in [sys.argv[1:]] if sys.argv[1:] else [[name] for name in scripts]:
    print(f"\n== {name}", flush=True)
    subprocess.run([sys.executable, "-m", f"tests.benchmarks.{name}", *arguments], check=True)
