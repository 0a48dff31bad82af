"""What `sweep` and `accuracy` share: a kernel's IR, vplan's account of it, and timing with race's driver."""
from __future__ import annotations

import json
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RACE = Path(__file__).resolve().parent / "race"
race = runpy.run_path(str(RACE / "race"))
run: Callable[..., str] = race["run"]
Failure: type[Exception] = race["Failure"]
geomean: Callable[[list[float]], float] = race["geomean"]
CLANG: str = race["CLANG"]
SCALAR: list[str] = race["SCALAR"]


def kernel_paths(given: Sequence[Path]) -> list[Path]:
    return [path for each in given for path in (sorted(each.rglob("*.c")) if each.is_dir() else [each])]


@dataclass
class Kernel:
    """One kernel, as scalar LLVM IR for one CPU."""
    source: Path
    folder: Path
    vplan: str
    cpu: str
    machine: Sequence[str]

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        floats = ["-ffast-math"] if "// fast-math" in self.source.read_text() else race["EXACT"]
        run(CLANG, *SCALAR, *self.machine, *floats, "-w", "-S", "-emit-llvm", self.source, "-o", self.ir)

    @property
    def ir(self) -> Path:
        return self.folder / "scalar.ll"

    def plan(self, *flags: str) -> dict[str, Any] | None:
        """What `vplan explain` says of the last loop that it vectorizes."""
        loops = json.loads(run(self.vplan, "explain", self.ir, "--cpu", self.cpu, "--format", "json", *flags))
        return next((loop for loop in reversed(loops) if loop["vectorized"]), None)

    def through_llvm(self, output: Path, *flags: str) -> Path:
        """Has clang make `output`, an object or assembly, from vplan's vector IR."""
        vector = output.with_suffix(".ll")
        run(self.vplan, "opt", self.ir, "--cpu", self.cpu, *flags, "-o", vector)
        return self.compile(vector, output)

    def compile(self, ir: Path, output: Path) -> Path:
        stage = "-S" if output.suffix == ".s" else "-c"
        run(CLANG, *SCALAR, *self.machine, "-w", "-falign-functions=64", stage, ir, "-o", output)
        return output

    def native(self, output: Path, *flags: str) -> Path:
        run(self.vplan, "compile", self.ir, "--cpu", self.cpu, *flags, "-o", output)
        return output

    def link(self, objects: Sequence[Path]) -> Callable[[int], list[float]]:
        """Returns a function from n to each object's nanoseconds per call."""
        names, driver = [f"n{place}" for place in range(len(objects))], self.folder / "driver"
        for name, path in zip(names, objects, strict=True):
            run("objcopy", f"--redefine-sym={self.source.stem}=build_{name}", path, self.folder / f"{name}.o")
        (self.folder / "kernel.h").write_text(race["header"](self.source.read_text(), self.source.stem, names))
        run("gcc", "-O2", "-w", f"-I{self.folder}", RACE / "driver.c", *(self.folder / f"{name}.o" for name in names),
            "-lm", "-o", driver)
        return lambda n: [float(time) for time in run(driver, "time", n, timeout=600).split()]
