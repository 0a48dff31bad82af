//! What the scalar code does, and whether another run does the same.

use itertools::Itertools;
use vplan_core::interpret::{self, Exit, Lane, Memory, Outcome, Settings};
use vplan_core::ir::{Callee, Function, Type, eval};

use crate::Input;
use crate::input::MARGIN_FILL;

/// Runs the functions that test loops call: `i32 mix(i32)`, `{ i32, i16 } split(i32)`, and `i32 peek(ptr)` and
/// `i32 bump(ptr)`, which give the byte at an address. The last then adds one to it.
pub fn host(callee: &Callee, arguments: &[u64], memory: &mut Memory) -> Option<Vec<u64>> {
    match (&callee.name[..], arguments) {
        ("mix", &[x]) => Some(vec![x * 77 + 5]),
        ("split", &[x]) => Some(vec![x * 3, x >> 5]),
        ("peek", &[address]) => Some(vec![memory.load(address, 1).ok()??]),
        ("bump", &[address]) => {
            let byte = memory.load(address, 1).ok()??;
            memory.store(address, 1, Some(byte + 1)).ok().map(|()| vec![byte])
        }
        _ => None,
    }
}

/// An input, and the scalar code's run on it.
pub struct Reference {
    /// What it ran on.
    pub input: Input,
    results: Vec<Type>,
    outcome: Outcome,
    memory: Memory<'static>,
}

impl Reference {
    /// Runs `scalar` on an input that was made for it.
    pub fn new(scalar: &Function, input: Input, settings: &Settings) -> Self {
        let mut memory = input.memory();
        let outcome = interpret::run_with_host(scalar, &input.bits(), &mut memory, settings, &mut host);
        Self { outcome: outcome.expect("the input suits the function"), results: scalar.results.clone(), input, memory }
    }

    /// Whether a check failed.
    pub fn is_stopped(&self) -> bool {
        matches!(self.outcome.exit, Exit::Trap(..))
    }

    /// Runs `function` in the interpreter. It must give the same results and write no byte that the scalar code leaves
    /// alone. Where the scalar code gives poison, anything is right; where it gives a NaN, any NaN is.
    pub fn compare(&self, function: &Function, settings: &Settings) -> Result<Outcome, String> {
        let mut memory = self.input.memory();
        let steps = self.outcome.visits.iter().sum::<u64>() + 100;
        let settings = Settings { step_limit: steps * (function.values.len() as u64 + 100), ..*settings };
        let outcome = interpret::run_with_host(function, &self.input.bits(), &mut memory, &settings, &mut host)
            .map_err(|fault| fault.to_string())?;
        self.compare_results(outcome.exit, &outcome.values)?;
        for (slot, (found, expected)) in memory.regions().iter().zip(self.memory.regions()).enumerate() {
            for offset in (0..found.bytes().len()).filter(|&offset| found.is_written(offset)) {
                if !expected.is_written(offset) {
                    return Err(format!(
                        "it writes byte {offset} of object {slot}, which the scalar code leaves alone"
                    ));
                }
                if found.is_poison(offset) && !expected.is_poison(offset) {
                    return Err(format!("it writes poison to byte {offset} of object {slot}"));
                }
            }
            self.compare_object(slot, found.bytes())?;
        }
        Ok(outcome)
    }

    pub(crate) fn compare_results(&self, exit: Exit, found: &[Lane]) -> Result<(), String> {
        if exit != self.outcome.exit {
            return Err(format!("it ends in {exit:?}, not {:?}", self.outcome.exit));
        }
        let agree = |((&ty, expected), found): ((&Type, &Lane), &Lane)| {
            expected.is_none_or(|expected| found.is_some_and(|found| is_same(ty, expected, found)))
        };
        if self.results.iter().zip(&self.outcome.values).zip(found).all(agree) {
            return Ok(());
        }
        Err(format!("it returns {found:x?}, not {:x?}", self.outcome.values))
    }

    /// Compares the window of a slot after machine code has run.
    pub(crate) fn compare_window(&self, slot: usize, window: &[u8]) -> Result<(), String> {
        let place = self.input.objects[slot].place_in_window();
        if window[..place.start].iter().chain(&window[place.end..]).any(|&byte| byte != MARGIN_FILL) {
            return Err(format!("it writes outside object {slot}"));
        }
        self.compare_object(slot, &window[place])
    }

    fn compare_object(&self, slot: usize, found: &[u8]) -> Result<(), String> {
        let (expected, element) = (&self.memory.regions()[slot], self.input.objects[slot].element);
        if found == expected.bytes() {
            return Ok(());
        }
        let size = element.element.bytes(64) as usize;
        let number = |bytes: &[u8]| bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        for (index, (found, wanted)) in found.chunks(size).zip(expected.bytes().chunks(size)).enumerate() {
            let mut differing = found.iter().zip(wanted).positions(|(found, wanted)| found != wanted);
            let (found, wanted) = (number(found), number(wanted));
            if differing.any(|byte| !expected.is_poison(index * size + byte)) && !is_same(element, wanted, found) {
                return Err(format!("{element} element {index} of object {slot} is {found:#x}, not {wanted:#x}"));
            }
        }
        Ok(())
    }
}

fn is_same(ty: Type, expected: u64, found: u64) -> bool {
    expected == found
        || ty.is_float() && [expected, found].iter().all(|&bits| eval::float_value(bits, ty.element).is_nan())
}
