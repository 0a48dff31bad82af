//! Plans as people read them: a tree of labelled lines, which prints as text and can be drawn.

use std::fmt;

use itertools::Itertools;
use pretty::RcDoc;
use rustc_hash::FxHashSet;

use super::*;
use crate::ir::{Scalar, Source, eval, sign_extend};

/// A plan at one moment, with every value named.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dump {
    /// The first line, such as `VF=8, UF=2`.
    pub title: String,
    /// The regions and recipes.
    pub nodes: Vec<Node>,
    /// The pinned values: the trip count, the checks and so on.
    pub notes: Vec<String>,
}

/// A line of a [`Dump`], and the lines within it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Node {
    /// The whole line.
    pub text: String,
    /// The name of the value that it defines, if any.
    pub defines: Option<String>,
    /// The names of the values that it uses, constants aside.
    pub uses: Vec<String>,
    /// The recipes of a region, or the members of an expression.
    pub children: Vec<Node>,
}

impl Dump {
    /// Names the values of `plan` after `sources`, where those have names.
    pub fn of(plan: &Plan, sources: &[Source], title: impl Into<String>) -> Self {
        let mut names = Names { plan, names: RecipeMap::new() };
        let inputs = plan.recipes.iter().filter_map(|(id, recipe)| match recipe.kind {
            Kind::Input(place) => Some((place, id)),
            _ => None,
        });
        let (mut taken, mut count) = (FxHashSet::default(), 0..);
        for id in inputs.sorted().map(|(_, id)| id).chain(plan.walk(plan.root)) {
            let given = sources.get(plan[id].origin.0 as usize).and_then(|source| source.name.as_deref());
            let name = match given {
                _ if plan[id].ty == Type::VOID => continue,
                Some(name) if taken.insert(name) => format!("ir<%{}>", name.escape_debug()),
                _ => format!("vp<%{}>", count.next().unwrap_or(0)),
            };
            names.names.insert(id, name);
        }
        let notes = plan.frame.notes().map(|(meaning, id)| format!("{meaning} = {}", names.name(id)));
        Self { title: title.into(), notes: notes.collect(), nodes: names.region(plan.root) }
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let notes = self.notes.iter().map(RcDoc::text);
        braced(format!("VPlan '{}'", self.title), notes.chain(self.nodes.iter().map(Node::document)))
            .render_fmt(usize::MAX, out)
    }
}

impl Node {
    fn document(&self) -> RcDoc<'_> {
        if self.children.is_empty() {
            return RcDoc::text(&self.text);
        }
        braced(self.text.clone(), self.children.iter().map(Self::document))
    }
}

fn braced<'a>(head: String, lines: impl Iterator<Item = RcDoc<'a>>) -> RcDoc<'a> {
    let body = RcDoc::concat(lines.map(|line| RcDoc::hardline().append(line))).nest(2);
    RcDoc::text(head).append(" {").append(body).append(RcDoc::hardline()).append("}")
}

struct Names<'a> {
    plan: &'a Plan,
    names: RecipeMap<String>,
}

impl Names<'_> {
    fn name(&self, id: RecipeId) -> String {
        let recipe = &self.plan[id];
        match recipe.op() {
            Some(op) if op.floats() => constant(op, recipe.ty),
            _ => self.names.get(id).cloned().unwrap_or_else(|| "<removed>".into()),
        }
    }

    fn region(&self, region: RegionId) -> Vec<Node> {
        self.plan[region].recipes.iter().flat_map(|&id| self.recipe(id)).collect()
    }

    fn recipe(&self, id: RecipeId) -> Vec<Node> {
        let recipe = &self.plan[id];
        let operands: Vec<String> = recipe.operands.iter().map(|&operand| self.name(operand)).collect();
        let named = [("mask", recipe.mask), ("evl", recipe.length)];
        let named = named.into_iter().filter_map(|(label, value)| Some(format!("{label}: {}", self.name(value?))));
        let arguments = operands.iter().cloned().chain(named).join(", ");
        let uses = recipe.inputs().filter_map(|input| self.names.get(input).cloned()).collect();
        let (label, action) = self.describe(recipe);
        let defines = self.names.get(id).cloned();
        let text = line(label, defines.as_deref(), &action, &arguments, recipe.ty);
        let node = |children| Node { text, defines, uses, children };
        match &recipe.kind {
            Kind::Block(region) if self.plan[*region].recipes.is_empty() => Vec::new(),
            Kind::Block(region) | Kind::Loop(region) => vec![node(self.region(*region))],
            Kind::If([then, otherwise]) => {
                let otherwise = Node { text: "ELSE".into(), children: self.region(*otherwise), ..Node::default() };
                [node(self.region(*then))]
                    .into_iter()
                    .chain(Some(otherwise).filter(|n| !n.children.is_empty()))
                    .collect()
            }
            Kind::Expression(expression) => vec![node(members(expression, operands))],
            _ => vec![node(Vec::new())],
        }
    }

    /// The label that LLVM's dumps would give `recipe`, and what it does.
    fn describe(&self, recipe: &Recipe) -> (&'static str, String) {
        let is_wide = recipe.ty.is_vector() || recipe.operands.iter().any(|&operand| self.plan[operand].ty.is_vector());
        let width = if is_wide { "WIDEN" } else { "EMIT" };
        match &recipe.kind {
            Kind::Op(op) => (width, op.to_string()),
            Kind::Input(_) => ("LIVE-IN", String::new()),
            Kind::Block(region) => ("", format!("{}:", self.plan[*region].name)),
            Kind::Loop(region) => ("<loop>", format!("{}:", self.plan[*region].name)),
            Kind::If(_) => ("IF", String::new()),
            Kind::Break => ("EMIT", "leave-loop-if".into()),
            Kind::Merge => ("MERGE", "phi".into()),
            Kind::Phi(Carry::Value | Carry::Threaded | Carry::Running) => {
                (if is_wide { "WIDEN-PHI" } else { "SCALAR-PHI" }, "phi".into())
            }
            Kind::Phi(Carry::Index) => ("CANONICAL-INDUCTION", "phi".into()),
            Kind::Phi(Carry::Recurrence) => ("FIRST-ORDER-RECURRENCE-PHI", "phi".into()),
            Kind::Phi(Carry::Accumulator) => ("WIDEN-REDUCTION-PHI", "phi".into()),
            Kind::Final => ("EMIT", "final-value".into()),
            Kind::Induction => (if is_wide { "WIDEN-INDUCTION" } else { "DERIVED-IV" }, "start-step-index".into()),
            Kind::EndPointer(stride) => ("EMIT", format!("vector-end-pointer<{stride}>")),
            Kind::Accumulate(op) => {
                let is_partial = recipe.ty.is_vector() && recipe.ty.lanes != self.plan[recipe.operands[1]].ty.lanes;
                (if is_partial { "PARTIAL-REDUCE" } else { "REDUCE" }, Op::Binary(*op).to_string())
            }
            Kind::Scan(op) => ("SCAN", Op::Binary(*op).to_string()),
            Kind::Horner(_) => ("REDUCE", "horner".into()),
            Kind::HornerScan(_) => ("SCAN", "horner".into()),
            Kind::Splice => ("EMIT", "first-order-splice".into()),
            Kind::LastLane => ("EMIT", "extract-last-lane".into()),
            Kind::Packed => ("EMIT", "packed-address".into()),
            Kind::Indexed(scale) => ("EMIT", format!("indexed-address<{scale}>")),
            Kind::Bit => ("EMIT", "bit-of-bitmap".into()),
            Kind::SetBit => ("EMIT", "set-bit-of-bitmap".into()),
            Kind::HeaderMask => ("EMIT", "active-lane-mask".into()),
            Kind::Active => ("WIDEN", "active-lanes".into()),
            Kind::Expression(expression) => ("EXPRESSION", expression.name.into()),
            Kind::Replicate(op) => ("REPLICATE", op.to_string()),
            Kind::BuildStructVector => ("EMIT", "build-struct-vector".into()),
            Kind::Across(Across::AnyOf) => ("EMIT", "any-of".into()),
            Kind::Across(Across::FirstActiveLane) => ("EMIT", "first-active-lane".into()),
            Kind::Across(Across::ExtractLane) => ("EMIT", "extract-lane".into()),
            Kind::Across(Across::Reduce(op)) => ("EMIT", format!("compute-reduction-result {}", Op::Binary(*op))),
            Kind::Across(Across::Horner) => ("EMIT", "horner-over-parts".into()),
            Kind::Quantity(Quantity::RoundStart) => ("EMIT", "start-of-round".into()),
            Kind::Quantity(Quantity::Limit) => ("EMIT", "end-of-round".into()),
            Kind::Quantity(Quantity::Lanes) => ("EMIT", "VF".into()),
            Kind::Quantity(Quantity::Window) => ("EMIT", "iterations-in-flight".into()),
            Kind::State(0) => ("EMIT", "iterations-done".into()),
            Kind::State(slot) => ("EMIT", format!("resume-value<{slot}>")),
            Kind::Yield(Destination::NextStage) => ("YIELD", "to next stage:".into()),
            Kind::Yield(Destination::LastStage) => ("YIELD", "to scalar.ph:".into()),
            Kind::Yield(Destination::ScalarLoop) => ("YIELD", "to scalar loop:".into()),
            Kind::Yield(Destination::Exit) => ("YIELD", "to exit:".into()),
        }
    }
}

fn members(expression: &Expression, operands: Vec<String>) -> Vec<Node> {
    let (mut names, mut nodes) = (operands, Vec::new());
    for member in &expression.members[names.len()..] {
        if member.op.floats() {
            names.push(constant(&member.op, member.ty));
            continue;
        }
        let name = format!("m<%{}>", nodes.len());
        let arguments = member.operands.iter().map(|&place| &names[place]).join(", ");
        let defines = (member.ty != Type::VOID).then_some(name.as_str());
        nodes.push(Node { text: line("", defines, &member.op.to_string(), &arguments, member.ty), ..Node::default() });
        names.push(name);
    }
    nodes
}

fn line(label: &str, defines: Option<&str>, action: &str, arguments: &str, ty: Type) -> String {
    let (name, ty) = defines.map(|name| (format!("{name} ="), format!(": {ty}"))).unwrap_or_default();
    [label, &name, action, arguments, &ty].into_iter().filter(|word| !word.is_empty()).join(" ")
}

fn constant(op: &Op, ty: Type) -> String {
    let lane = |&bits: &u64| match ty.element {
        Scalar::F32 => format!("{:?}", f32::from_bits(bits as u32)),
        Scalar::F64 => format!("{:?}", eval::float_value(bits, ty.element)),
        _ if ty.is_boolean() => (bits != 0).to_string(),
        _ => sign_extend(bits, ty.bits()).to_string(),
    };
    match op {
        Op::Const(bits) => format!("ir<{}>", lane(bits)),
        Op::ConstLanes(lanes) => format!("ir<{}>", lanes.iter().map(lane).join(" ")),
        Op::Symbol(symbol) => format!("ir<@{}>", symbol.name.escape_debug()),
        _ => "ir<poison>".into(),
    }
}
