//! Single instructions, spelled as their forms say.

use itertools::Itertools;
use vplan_core::ir::{Callee, CastOp, Emit, Half, Op, Symbol, Type, Value};
use vplan_lowering::{Site, Spelling};

use super::blocks::Values;
use super::whole::global;
use super::{Argument, Printed, Printer};
use crate::syntax::{Kind, Shape};

fn takes_bf16(intrinsic: &str) -> bool {
    intrinsic.contains(".dpbf16") || intrinsic.contains(".bfdot")
}

impl Printer<'_, '_> {
    pub(super) fn instruction(
        &mut self,
        values: &mut Values,
        value: Value,
        site: &Site,
        spelling: Option<&Spelling>,
    ) -> Printed {
        let instruction = site.instruction;
        match spelling {
            None | Some(Spelling::Plain) => self.plain_instruction(values, value),
            Some(Spelling::Call(template)) => {
                let operands = instruction.inputs().map(|input| self.value(values, input)).collect_vec();
                self.call_template(template, instruction.ty, &operands)
                    .unwrap_or_else(|| self.give_up(&instruction.op, instruction.ty))
            }
            Some(Spelling::Lines(write)) => {
                let name = self.fresh_name();
                let mut operand = |operand| {
                    let printed = self.value(values, operand);
                    self.bare(printed)
                };
                write(site, &name, &mut operand).iter().for_each(|line| self.line(format_args!("{line}")));
                self.known(name, instruction.ty)
            }
        }
    }

    pub(super) fn plain_instruction(&mut self, values: &mut Values, value: Value) -> Printed {
        let function = values.function;
        let (instruction, op, ty) = (&function[value], &function[value].op, function[value].ty);
        let operands = instruction.operands.iter().map(|&operand| self.value(values, operand)).collect_vec();
        let [mask, length] =
            [instruction.mask, instruction.length].map(|input| input.map(|input| self.value(values, input)));
        match (op, length) {
            (Op::Call(callee), _) if self.whole_for.is_some() => self.call_by_name(callee, ty, &operands),
            (Op::Call(callee), _) => self.call_again(callee, ty, &operands).unwrap_or_else(|| self.give_up(op, ty)),
            (Op::Field(field), _) => match &function[instruction.operands[0]].op {
                Op::Call(callee) if self.whole_for.is_some() => self.field_by_place(callee, operands[0], *field, ty),
                Op::Call(callee) => self.field(callee, operands[0], *field, ty).unwrap_or_else(|| self.give_up(op, ty)),
                _ => self.give_up(op, ty),
            },
            _ if op.access().is_some() => self.access(op, ty, &operands, mask, length),
            (_, Some(length)) => self.with_length(op, ty, &operands, length),
            (_, None) => self.append(op.clone(), ty, &operands, instruction.flags),
        }
    }

    /// Fills in a template such as `llvm.aarch64.neon.sdot.{r}.{1}($0, $1, $2, i32 4)`.
    fn call_template(&mut self, template: &str, ty: Type, operands: &[Printed]) -> Option<Printed> {
        let (name, arguments) = template.strip_prefix("llvm.")?.strip_suffix(')')?.split_once('(')?;
        let mut name = name.replace("{r}", &self.dialect.suffix(ty));
        for (place, &operand) in operands.iter().enumerate() {
            name = name.replace(&format!("{{{place}}}"), &self.dialect.suffix(self.type_of(operand)));
        }
        let argument = |written: &str| -> Option<Argument> {
            let Some(place) = written.strip_prefix('$') else {
                return written.rsplit_once(' ').map(|(ty, value)| (ty.into(), value.into()));
            };
            let operand = *operands.get(place.parse::<usize>().ok()?)?;
            if takes_bf16(&name) && self.type_of(operand).is_int() {
                return Some(self.as_half(Half::BF16, operand));
            }
            let operand =
                if self.takes_words(&name) { self.emit(Op::Cast(CastOp::Bitcast), ty, &[operand]) } else { operand };
            Some(self.argument(operand))
        };
        let arguments = arguments.split(',').map(str::trim).map(argument).collect::<Option<Vec<_>>>()?;
        Some(self.call(&name, ty, &arguments))
    }

    /// Before LLVM 22, x86's dot products took their bytes and halves as 32-bit lanes. It still reads that form.
    fn takes_words(&self, name: &str) -> bool {
        let declared = self.context.module.signature(&format!("llvm.{name}"));
        name.contains(".vpdp")
            && declared.is_none_or(|declared| declared.parameters.iter().all(|(ty, _)| *ty == declared.result))
    }

    /// Writes a call of the scalar loop again, with other arguments.
    fn call_again(&mut self, callee: &Callee, ty: Type, operands: &[Printed]) -> Option<Printed> {
        let (module, original) =
            (self.context.module, self.context.definition.instructions.get(callee.handle as usize)?);
        let arguments = &original.operands[usize::from(matches!(original.kind, Kind::Call(_)))..];
        if arguments.len() != operands.len() {
            return None;
        }
        let (mut text, mut copied) = (String::new(), original.span.start as usize);
        for (argument, &operand) in arguments.iter().zip(operands) {
            text += &module.text[copied..argument.span.start as usize];
            text += &self.export(operand, argument.ty);
            copied = argument.span.end as usize;
        }
        text += &module.text[copied..original.span.end as usize];
        // A call that could be inlined must keep its place in the source.
        self.attachments =
            original.attachment("dbg").map_or(String::new(), |node| format!(", !dbg {}", module.slice(node.span)));
        Some(match ty {
            Type::VOID => {
                self.line(format_args!("{text}"));
                self.known(String::new(), ty)
            }
            Type::TUPLE => self.define(ty, format_args!("{text}")),
            _ => {
                let result = self.named(format_args!("{text}"));
                let result = self.import(result, original.ty?, ty);
                self.freeze(result)
            }
        })
    }

    fn field(&mut self, callee: &Callee, tuple: Printed, field: u8, ty: Type) -> Option<Printed> {
        let (types, whole) =
            (&self.context.module.types, self.context.definition.instructions[callee.handle as usize].ty?);
        let Shape::Struct { fields, .. } = types.shape(whole) else { return None };
        let member = self.named(format_args!("extractvalue {} {}, {field}", types.spell(whole), self.bare(tuple)));
        let member = self.import(member, fields[usize::from(field)], ty);
        Some(self.freeze(member))
    }

    /// The address of a table that lowering made, or of any global in a whole function.
    pub(super) fn table(&mut self, symbol: &Symbol) -> Option<Printed> {
        let (name, Some(bytes)) = (&symbol.name, &symbol.contents) else {
            return self.whole_for.map(|_| self.external(symbol));
        };
        if !self.context.module.globals.contains_key(&name[..]) {
            self.additions.define_table(name, bytes);
        }
        let address = global(name);
        let cast = || format!("bitcast ([{} x i8]* {address} to i8*)", bytes.len());
        Some(self.known(if self.dialect.typed_pointers { cast() } else { address }, Type::PTR))
    }
}
