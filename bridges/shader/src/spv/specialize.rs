//! Makes plain constants of a module's specialization constants, and of what is computed from them.

use rustc_hash::FxHashMap;
use spirv::{Decoration, Op, Word};

use super::declarations::Declarations;
use super::instruction::Instruction;
use crate::Result;
use crate::compute::{misfit, no_such_constant, unsupported};

/// Whether specialization can change it.
pub fn is_open(instruction: &Instruction) -> bool {
    use Op::*;
    matches!(
        instruction.op,
        SpecConstant | SpecConstantTrue | SpecConstantFalse | SpecConstantComposite | SpecConstantOp
    )
}

/// The declarations with these values, which are given by name or by `SpecId`.
pub fn specialize(known: &Declarations, constants: &[(String, f64)]) -> Result<Vec<Instruction>> {
    let mut given = FxHashMap::default();
    for (name, value) in constants {
        let has_name = |id: Word| {
            let number = known.decoration(id, None, Decoration::SpecId);
            number.is_some_and(|number| known.name(id) == Some(name) || number.to_string() == *name)
        };
        let mut named = known.instructions.iter().filter(|each| is_open(each) && has_name(each.id)).peekable();
        named.peek().ok_or_else(|| no_such_constant(name))?;
        for constant in named {
            given.insert(constant.id, word(known.get(constant.ty), *value).ok_or_else(|| misfit(name, *value))?);
        }
    }
    let (mut all, mut settled) = (known.instructions.clone(), FxHashMap::<Word, Instruction>::default());
    for instruction in all.iter_mut().filter(|instruction| instruction.op.is_constant()) {
        let is_flag = known.get(instruction.ty).is_some_and(|ty| ty.op == Op::TypeBool);
        let scalar = |word: Word| match word {
            0 if is_flag => (Op::ConstantFalse, Vec::new()),
            _ if is_flag => (Op::ConstantTrue, Vec::new()),
            _ => (Op::Constant, vec![word]),
        };
        (instruction.op, instruction.operands) = match (instruction.op, &instruction.operands[..]) {
            _ if let Some(&word) = given.get(&instruction.id) => scalar(word),
            (Op::SpecConstantTrue | Op::SpecConstantFalse, _) => {
                scalar((instruction.op == Op::SpecConstantTrue).into())
            }
            (Op::SpecConstant, words) => (Op::Constant, words.into()),
            (Op::SpecConstantComposite, parts) => (Op::ConstantComposite, parts.into()),
            (Op::SpecConstantOp, &[code, ref operands @ ..]) => {
                let op = Op::from_u32(code).unwrap_or(Op::Nop);
                let value = if op == Op::CompositeExtract { extract(&settled, operands) } else { None };
                let value = value.or_else(|| Some(scalar(evaluate(op, &words(known, &settled, operands)?)?)));
                value.ok_or_else(|| unsupported(format_args!("a specialization constant from this Op{op:?}")))?
            }
            (op, operands) => (op, operands.into()),
        };
        settled.insert(instruction.id, instruction.clone());
    }
    Ok(all)
}

fn word(ty: Option<&Instruction>, value: f64) -> Option<Word> {
    let word = match ty.map(|ty| (ty.op, &ty.operands[..]))? {
        (Op::TypeBool, _) => return Some((value != 0.0).into()),
        (Op::TypeFloat, [32]) => return Some((value as f32).to_bits()),
        (Op::TypeInt, [32, 0]) => u32::try_from(value as i64).ok()?,
        (Op::TypeInt, [32, _]) => i32::try_from(value as i64).ok()?.cast_unsigned(),
        _ => return None,
    };
    (value.fract() == 0.0).then_some(word)
}

fn extract(settled: &FxHashMap<Word, Instruction>, operands: &[Word]) -> Option<(Op, Vec<Word>)> {
    let within = |whole: &Instruction, &index: &Word| settled.get(whole.operands.get(index as usize)?);
    let part = operands.get(1..)?.iter().try_fold(settled.get(&operands[0])?, within)?;
    Some((part.op, part.operands.clone()))
}

/// The values of constants that are booleans or have 32 bits.
fn words(known: &Declarations, settled: &FxHashMap<Word, Instruction>, ids: &[Word]) -> Option<Vec<Word>> {
    let word = |constant: &Instruction| match (constant.op, &constant.operands[..]) {
        _ if known.types.get(&constant.ty)?.bytes != Some(4) => None,
        (Op::Constant, &[word]) => Some(word),
        (Op::ConstantTrue, _) => Some(1),
        (Op::ConstantFalse | Op::ConstantNull, _) => Some(0),
        _ => None,
    };
    ids.iter().map(|id| word(settled.get(id)?)).collect()
}

fn evaluate(op: Op, operands: &[Word]) -> Option<Word> {
    let (x, y) = (*operands.first()?, *operands.last()?);
    let (signed_x, signed_y) = (i64::from(x.cast_signed()), i64::from(y.cast_signed()));
    Some(match op {
        Op::Select if x != 0 => *operands.get(1)?,
        Op::Select => y,
        Op::SNegate => x.wrapping_neg(),
        Op::Not => !x,
        Op::LogicalNot => x ^ 1,
        Op::IAdd => x.wrapping_add(y),
        Op::ISub => x.wrapping_sub(y),
        Op::IMul => x.wrapping_mul(y),
        Op::UDiv => x / y.max(1),
        Op::UMod => x % y.max(1),
        Op::SDiv => signed_x.checked_div(signed_y).unwrap_or(signed_x) as Word,
        Op::SRem => signed_x.checked_rem(signed_y).unwrap_or(0) as Word,
        Op::SMod => signed_x.checked_rem(signed_y).map_or(0, |rest| (rest + signed_y) % signed_y) as Word,
        Op::ShiftLeftLogical => x.wrapping_shl(y),
        Op::ShiftRightLogical => x.wrapping_shr(y),
        Op::ShiftRightArithmetic => x.cast_signed().wrapping_shr(y).cast_unsigned(),
        Op::BitwiseAnd | Op::LogicalAnd => x & y,
        Op::BitwiseOr | Op::LogicalOr => x | y,
        Op::BitwiseXor => x ^ y,
        Op::IEqual | Op::LogicalEqual => (x == y).into(),
        Op::INotEqual | Op::LogicalNotEqual => (x != y).into(),
        Op::ULessThan => (x < y).into(),
        Op::ULessThanEqual => (x <= y).into(),
        Op::UGreaterThan => (x > y).into(),
        Op::UGreaterThanEqual => (x >= y).into(),
        Op::SLessThan => (signed_x < signed_y).into(),
        Op::SLessThanEqual => (signed_x <= signed_y).into(),
        Op::SGreaterThan => (signed_x > signed_y).into(),
        Op::SGreaterThanEqual => (signed_x >= signed_y).into(),
        _ => return None,
    })
}
