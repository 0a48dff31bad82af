//! The processors that compiled batches run on, real or emulated.

/// How to build and run code for one processor.
#[derive(Clone, Copy, Debug)]
pub struct Machine {
    /// Its name on the command line.
    pub name: &'static str,
    /// The processor that loops are planned for.
    pub cpu: &'static str,
    /// The factor of its scalable vectors.
    pub(crate) vscale: u32,
    /// Clang's options for it.
    pub(crate) clang: &'static str,
    pub(crate) linker: &'static str,
    /// What a program's name comes after.
    pub(crate) runner: &'static str,
}

const fn x86(name: &'static str, cpu: &'static str, clang: &'static str, runner: &'static str) -> Machine {
    Machine { name, cpu, vscale: 1, clang, linker: "gcc", runner }
}

macro_rules! aarch64 {
    ($name:literal, $cpu:literal, $vscale:literal, $emulated:literal) => {
        Machine {
            name: $name,
            cpu: $cpu,
            vscale: $vscale,
            clang: concat!("--target=aarch64-linux-gnu -mcpu=", $cpu),
            linker: "aarch64-linux-gnu-gcc",
            runner: concat!("qemu-aarch64 -cpu ", $emulated),
        }
    };
}

macro_rules! riscv {
    ($name:literal, $vscale:literal, $settings:literal) => {
        Machine {
            name: $name,
            cpu: "rv64gcv",
            vscale: $vscale,
            clang: "--target=riscv64-linux-gnu -march=rv64gcv",
            linker: "riscv64-linux-gnu-gcc",
            runner: concat!(
                "qemu-riscv64 -cpu rv64,v=true,vext_spec=v1.0,rvv_ta_all_1s=true,rvv_ma_all_1s=true,",
                $settings
            ),
        }
    };
}

macro_rules! bochs {
    ($model:literal) => {
        concat!(env!("CARGO_MANIFEST_DIR"), "/../bench/race/emulator/run-avx512 --cpu ", $model)
    };
}

/// The targets of `bench/race`, under its names. Those that end in `-native` run ELF objects of our own.
pub const MACHINES: &[Machine] = &[
    x86("host", "native", "-march=native", ""),
    x86("sse2", "x86-64", "-march=x86-64", ""),
    x86("sse2-native", "x86-64", "", ""),
    x86("avx", "sandybridge", "-march=sandybridge", ""),
    x86("avx-native", "sandybridge", "", ""),
    x86("avx2", "haswell", "-march=haswell", ""),
    x86("skx", "skylake-avx512", "-march=skylake-avx512", bochs!("skx")),
    x86("skx-native", "skylake-avx512", "", bochs!("skx")),
    x86("icelake", "icelake-server", "-march=icelake-server", bochs!("icelake")),
    x86("icelake-native", "icelake-server", "", bochs!("icelake")),
    x86("knl", "knl", "-march=knl", bochs!("knl")),
    x86("knl-native", "knl", "", bochs!("knl")),
    aarch64!("neon", "neoverse-n1", 1, "neoverse-n1"),
    aarch64!("sve128", "neoverse-v2", 1, "max,sve-default-vector-length=16"),
    aarch64!("sve256", "neoverse-v1", 2, "max,sve-default-vector-length=32"),
    aarch64!("neon-native", "neoverse-n1", 1, "neoverse-n1"),
    aarch64!("sve128-native", "neoverse-v2", 1, "max,sve-default-vector-length=16"),
    aarch64!("sve256-native", "neoverse-v1", 2, "max,sve-default-vector-length=32"),
    Machine {
        name: "armv7",
        cpu: "cortex-a9",
        vscale: 1,
        clang: "--target=armv7a-linux-gnueabihf -mcpu=cortex-a9 -mfpu=neon",
        linker: "arm-linux-gnueabihf-gcc",
        runner: "qemu-arm -cpu cortex-a9",
    },
    riscv!("rvv128", 2, "vlen=128"),
    riscv!("rvv512", 8, "vlen=512,rvv_vl_half_avl=true"),
];

impl Machine {
    /// The one with this name.
    pub fn named(name: &str) -> Result<Self, String> {
        let names = || itertools::join(MACHINES.iter().map(|machine| machine.name), ", ");
        MACHINES.iter().find(|machine| machine.name == name).copied().ok_or_else(|| format!("choose from {}", names()))
    }

    /// The driver has no slices. LLVM 22 crashes on two intrinsics for ARMv7, in scalar code too.
    pub(crate) fn can_build(&self, program: &crate::Program) -> bool {
        let crashes = ["@llvm.minimum.f64", "@llvm.maximum.f64"].iter().any(|name| program.definition.contains(name));
        program.built.is_none() && !(crashes && self.name == "armv7")
    }
}
