//! Selected code as people read it: `%7 = mad.sat -%3, |%4|, uniform[16]`.
//!
//! A source in parentheses is a constant or uniform that had to be moved to a register.

use itertools::Itertools;
use vplan_core::ir::{Op, Type, sign_extend};
use vplan_core::plan::dump::{Dump, Node};
use vplan_core::plan::{Kind, Plan, RecipeId, RecipeMap, RegionId};

use super::select::{Instruction, Place, Selection, Source};

pub fn listing(plan: &Plan, selection: &Selection, title: String) -> Dump {
    let has_value = |&id: &RecipeId| selection.contains_key(id) && plan[id].ty != Type::VOID;
    let numbers = plan.walk(plan.root).into_iter().filter(has_value).zip(0..).collect();
    Dump { title, nodes: Lister { plan, selection, numbers }.region(plan.root), notes: Vec::new() }
}

struct Lister<'a> {
    plan: &'a Plan,
    selection: &'a Selection,
    numbers: RecipeMap<u32>,
}

impl Lister<'_> {
    fn region(&self, region: RegionId) -> Vec<Node> {
        let mut nodes = Vec::new();
        for &id in &self.plan[region].recipes {
            let Some(instruction) = self.selection.get(id) else { continue };
            let mut regions = self.plan[id].kind.regions().iter().map(|&inner| self.region(inner));
            nodes.push(Node { children: regions.next().unwrap_or_default(), ..self.line(id, instruction) });
            let otherwise = regions.find(|children| !children.is_empty());
            nodes.extend(otherwise.map(|children| Node { text: "else".into(), children, ..Node::default() }));
        }
        nodes
    }

    fn line(&self, id: RecipeId, instruction: &Instruction) -> Node {
        let mnemonic = instruction.form.mnemonic;
        let action = match &self.plan[instruction.operation].kind {
            Kind::Op(Op::Call(callee)) => callee.name.escape_debug().to_string(),
            Kind::Op(Op::Field(place)) => format!("field.{place}"),
            Kind::Op(Op::Compare(predicate)) => format!("{mnemonic}.{}", predicate.name()),
            Kind::Phi(_) | Kind::Merge => "phi".into(),
            _ => mnemonic.into(),
        };
        let defines = self.register(id);
        let text = format!(
            "{}{action}{} {}",
            defines.as_ref().map(|name| format!("{name} = ")).unwrap_or_default(),
            if instruction.saturates { ".sat" } else { "" },
            instruction.sources.iter().map(|source| self.source(source)).join(", "),
        );
        let uses = instruction.sources.iter().filter_map(|source| self.register(source.value)).collect();
        Node { text: text.trim_end().into(), defines, uses, children: Vec::new() }
    }

    fn source(&self, source: &Source) -> String {
        let name = self.name(source.value);
        let name = if source.place == Place::Moved { format!("({name})") } else { name };
        let (sign, bar) = (if source.is_negated { "-" } else { "" }, if source.is_absolute { "|" } else { "" });
        format!("{sign}{bar}{name}{bar}")
    }

    fn register(&self, id: RecipeId) -> Option<String> {
        self.numbers.get(id).map(|number| format!("%{number}"))
    }

    fn name(&self, id: RecipeId) -> String {
        let recipe = &self.plan[id];
        self.register(id).unwrap_or_else(|| match &recipe.kind {
            Kind::Input(place) => format!("in[{place}]"),
            Kind::Op(Op::Const(bits)) if recipe.ty.is_float() => format!("{:?}", f32::from_bits(*bits as u32)),
            Kind::Op(Op::Const(bits)) if recipe.ty.is_boolean() => (*bits != 0).to_string(),
            Kind::Op(Op::Const(bits)) => sign_extend(*bits, recipe.ty.bits()).to_string(),
            Kind::Op(Op::Field(place)) => format!("{}.{place}", self.name(recipe.operands[0])),
            Kind::Op(Op::Call(callee)) => {
                let offset: u64 = recipe.operands.iter().filter_map(|&part| self.plan.constant(part)).sum();
                format!("{}[{offset}]", callee.name.trim_start_matches("load.").escape_debug())
            }
            _ => "undef".into(),
        })
    }
}
