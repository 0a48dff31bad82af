//! Machine code as text.

use std::collections::BTreeSet;
use std::fmt::Write;

use iced_x86::{
    Decoder, DecoderOptions, Formatter, Instruction, IntelFormatter, Mnemonic, OpKind, SymbolResolver, SymbolResult,
};
use rustc_hash::FxHashMap;

use crate::Compiled;
use crate::program::Link;

/// The instructions of a function, decoded from their bytes, in Intel's syntax. Each line starts with its offset.
pub(super) fn listing(compiled: &Compiled) -> String {
    let instructions: Vec<Instruction> = Decoder::new(64, &compiled.code, DecoderOptions::NONE).into_iter().collect();
    let jumps = || {
        instructions.iter().filter(|item| item.op0_kind() == OpKind::NearBranch64 && item.mnemonic() != Mnemonic::Call)
    };
    let targets: BTreeSet<u64> = jumps().map(Instruction::near_branch_target).collect();
    let labels: FxHashMap<u64, String> =
        targets.into_iter().zip(1..).map(|(at, number)| (at, format!(".L{number}"))).collect();

    let mut names: FxHashMap<u64, String> =
        jumps().map(|jump| (jump.ip(), labels[&jump.near_branch_target()].clone())).collect();
    names.extend(linked_names(compiled, &instructions));
    let mut formatter = IntelFormatter::with_options(Some(Box::new(Names(names))), None);
    let options = formatter.options_mut();
    options.set_hex_prefix("0x");
    options.set_hex_suffix("");
    options.set_uppercase_hex(false);
    options.set_signed_immediate_operands(true);
    options.set_space_after_operand_separator(true);
    options.set_show_branch_size(false);

    let mut text = String::new();
    for instruction in &instructions {
        if let Some(label) = labels.get(&instruction.ip()) {
            _ = writeln!(text, "{label}:");
        }
        _ = write!(text, "  {:4x}  ", instruction.ip());
        formatter.format(instruction, &mut text);
        text.push('\n');
    }
    text
}

/// What each instruction with a relocation refers to, by the instruction's offset.
fn linked_names(compiled: &Compiled, instructions: &[Instruction]) -> impl Iterator<Item = (u64, String)> {
    compiled.relocations.iter().map(|relocation| {
        let owner = &instructions[instructions.partition_point(|item| item.next_ip() <= relocation.offset as u64)];
        let name = compiled.name_of(relocation.link);
        let name = if let Link::AddressOf(_) = relocation.link { format!("{name}@GOTPCREL") } else { name };
        let past = i64::from(relocation.addend) + owner.next_ip() as i64 - relocation.offset as i64;
        (owner.ip(), if past == 0 { name } else { format!("{name}{past:+}") })
    })
}

/// The name of the place that an instruction refers to, by the instruction's offset.
struct Names(FxHashMap<u64, String>);

impl SymbolResolver for Names {
    fn symbol(
        &mut self,
        instruction: &Instruction,
        _: u32,
        operand: Option<u32>,
        address: u64,
        _: u32,
    ) -> Option<SymbolResult<'_>> {
        let is_place = matches!(instruction.op_kind(operand?), OpKind::Memory | OpKind::NearBranch64);
        self.0.get(&instruction.ip()).filter(|_| is_place).map(|name| SymbolResult::with_str(address, name))
    }
}
