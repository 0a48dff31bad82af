//! Runs a function as machine code and in the interpreter, on the same memory.

use vplan_core::interpret::{self, Exit, Memory, Settings};
use vplan_core::ir::eval::{float_bits, float_value};
use vplan_core::ir::verify::verify;
use vplan_core::ir::*;
use vplan_costmodel::Target;
use vplan_native::{Executable, Trapped, listing};

/// A processor whose code every host of these tests runs.
pub const USUAL: &str = if cfg!(target_arch = "aarch64") { "cortex-a72" } else { "haswell" };

pub fn target(name: &str) -> Target {
    Target::named(name).unwrap()
}

pub fn lift(text: &str) -> Function {
    vplan_llvm::lift_function(text).unwrap()
}

/// A function with these parameters that returns what `body` gives.
pub fn function(parameters: &[Type], body: impl FnOnce(&mut Cursor, &[Value]) -> Vec<Value>) -> Function {
    let mut function = Function::new("subject", 64);
    let parameters: Vec<Value> = parameters.iter().map(|&ty| function.add_parameter(ty, Facts::default())).collect();
    let mut cursor = Cursor::new(&mut function, Block::ENTRY);
    let (results, last) = (body(&mut cursor, &parameters), cursor.block);
    function.results = results.iter().map(|&result| function[result].ty).collect();
    function[last].terminator = Terminator::Return(results);
    function
}

/// The values of a lane of `ty` at which operations change their behaviour.
pub fn edge_values(ty: Type) -> Vec<u64> {
    if ty.is_float() {
        let large = [2147483648.0, 4294967040.0, 9223372036854775808.0, 1.8e19, f64::INFINITY, f64::NAN];
        let values = [0.0, 0.5, 1.0, 2.5, 200.7, 1e-40].into_iter().chain(large);
        return values.flat_map(|value| [value, -value]).map(|value| float_bits(value, ty.element)).collect();
    }
    let (bits, top) = (u64::from(ty.bits()), 1u64 << (ty.bits() - 1));
    let patterns = [0x9e37_79b9_7f4a_7c15, 0xffff_ffff, 0x8000_0080_0000_0001, u64::MAX, u64::MAX - 6];
    let values = [0, 1, 2, 3, 7, 12, 255, bits - 1, bits, top - 1, top, top + 1].into_iter().chain(patterns);
    let mut values: Vec<u64> = values.map(|value| value & low_bits(ty.bits())).collect();
    values.sort_unstable();
    values.dedup();
    values
}

/// Whether two lanes are equal, or both NaNs.
pub fn same(ty: Type, first: u64, second: u64) -> bool {
    first == second || (ty.is_float() && [first, second].iter().all(|&bits| float_value(bits, ty.element).is_nan()))
}

/// A function and its machine code.
pub struct Subject<'a> {
    reference: &'a Function,
    compiled: &'a Function,
    target: &'a Target,
    pub executable: Executable,
    /// What memory holds, for telling NaNs.
    pub stored: Type,
}

impl<'a> Subject<'a> {
    pub fn new(function: &'a Function, target: &'a Target) -> Self {
        Self::standing_for(function, function, target)
    }

    /// The machine code of `compiled`, which should do what `reference` does.
    pub fn standing_for(reference: &'a Function, compiled: &'a Function, target: &'a Target) -> Self {
        verify(compiled).unwrap_or_else(|error| panic!("{error}\n{compiled}"));
        let executable = Executable::new(compiled, target).unwrap_or_else(|error| panic!("{error}\n{compiled}"));
        Self { reference, compiled, target, executable, stored: Type::I8 }
    }

    /// Compares one run, and tells whether there was anything to compare: undefined runs are skipped. Pointer
    /// arguments are offsets into `buffer`, and narrow arguments get garbage above them.
    pub fn agrees(&self, arguments: &[u64], buffer: &[u8]) -> bool {
        let mut actual = buffer.to_vec();
        let start = actual.as_mut_ptr() as u64;
        let types = || self.reference.parameters().iter().map(|&parameter| self.reference[parameter].ty);
        let clean: Vec<u64> = types()
            .zip(arguments)
            .map(|(ty, word)| if ty.is_pointer() { word.wrapping_add(start) } else { word & low_bits(ty.bits()) })
            .collect();
        let mut memory = Memory::new();
        if !buffer.is_empty() {
            memory.add(start, buffer.to_vec());
        }
        let settings = Settings { fuse: self.target.fuses_multiply_add(), ..Settings::default() };
        let Ok(expected) = interpret::run(self.reference, &clean, &mut memory, &settings) else { return false };
        let dirty: Vec<u64> =
            types().zip(&clean).map(|(ty, word)| word | 0xa5c3_96e1_d2b4_87f6 & !low_bits(ty.bits())).collect();
        // SAFETY: the interpreter has just found this run defined, on memory that is `actual`'s in place and contents.
        let outcome = unsafe { self.executable.call(&dirty) };
        let context = || format!("for {clean:x?}\n{}\n{}", self.compiled, listing(self.compiled, self.target).unwrap());
        match (expected.exit, outcome) {
            (Exit::Trap(trap, origin), outcome) => {
                let reported = expected.values.iter().flatten().copied().collect::<Vec<_>>().try_into().ok();
                assert_eq!(outcome, Err(Trapped { trap, origin, reported }), "{}", context())
            }
            (_, outcome) => {
                for ((wanted, got), &ty) in expected.values.iter().zip(outcome.unwrap()).zip(&self.reference.results) {
                    assert!(
                        wanted.is_none_or(|wanted| same(ty, wanted, got)),
                        "{got:x} is not {wanted:x?} {}",
                        context()
                    );
                }
            }
        }
        let size = self.stored.bits() / 8;
        for (lane, address) in actual.chunks_exact(size as usize).zip((start..).step_by(size as usize)) {
            let got = lane.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
            let (wanted, offset) = (memory.load(address, size).unwrap(), address - start);
            assert!(
                wanted.is_none_or(|wanted| same(self.stored, wanted, got)),
                "at {offset}, {got:x} is not {wanted:x?} {}",
                context()
            );
        }
        true
    }
}
