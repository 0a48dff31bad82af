//! The declarations, attribute groups and metadata that are added at the end of a module.

use std::collections::BTreeMap;
use std::fmt::{self, Write};

use itertools::Itertools;

use super::whole::global;
use crate::syntax::Module;

/// The properties of a loop that is not to be vectorized again. It starts on 32 bytes, so that its speed does not depend
/// on how much code happens to come before it.
pub const VECTORIZED: [&str; 2] = [r#"!{!"llvm.loop.align", i32 32}"#, r#"!{!"llvm.loop.isvectorized", i32 1}"#];

pub struct Additions {
    /// By the name that each declares.
    declarations: BTreeMap<String, String>,
    /// The number of each group, by its members.
    groups: BTreeMap<String, u64>,
    next_group: u64,
    nodes: String,
    next_node: u64,
}

impl Additions {
    pub fn new(module: &Module) -> Self {
        let groups = module.attribute_groups.keys().filter_map(|name| name[1..].parse::<u32>().ok());
        let past = |greatest: Option<u32>| greatest.map_or(0, |greatest| u64::from(greatest) + 1);
        Self {
            declarations: BTreeMap::new(),
            groups: BTreeMap::new(),
            next_group: past(groups.max()),
            nodes: String::new(),
            next_node: past(module.metadata.numbered.keys().copied().max()),
        }
    }

    pub fn declare<'t>(&mut self, name: &str, result: &str, mut parameters: impl Iterator<Item = &'t str>) {
        self.add(name, || format!("declare {result} @{name}({})", parameters.join(", ")));
    }

    /// Adds the line that declares `name`, unless there is one.
    pub fn add(&mut self, name: &str, line: impl FnOnce() -> String) {
        if !self.declarations.contains_key(name) {
            self.declarations.insert(name.into(), line());
        }
    }

    /// Takes back the declaration of a name that turns out to be defined.
    pub fn withdraw(&mut self, name: &str) {
        self.declarations.remove(name);
    }

    pub fn defines(&self, name: &str) -> bool {
        self.declarations.contains_key(name)
    }

    pub fn define(&mut self, name: &str, text: String) {
        self.declarations.insert(name.into(), text);
    }

    pub fn define_table(&mut self, name: &str, bytes: &[u8]) {
        self.add(name, || {
            let escaped = bytes.iter().format_with("", |byte, write| write(&format_args!("\\{byte:02X}")));
            format!("{} = private unnamed_addr constant [{} x i8] c\"{escaped}\", align 64", global(name), bytes.len())
        });
    }

    /// The name of a group with these members.
    pub fn group(&mut self, members: String) -> String {
        let next = self.next_group + self.groups.len() as u64;
        format!("#{}", self.groups.entry(members).or_insert(next))
    }

    /// The name of a new node for a loop that has these properties.
    pub fn loop_node<'t>(&mut self, properties: impl IntoIterator<Item = &'t str>) -> String {
        let name = format!("!{}", self.next_node);
        let fields = properties.into_iter().fold(name.clone(), |fields, property| fields + ", " + property);
        _ = writeln!(self.nodes, "{name} = distinct !{{{fields}}}");
        self.next_node += 1;
        name
    }
}

impl fmt::Display for Additions {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.declarations.values().try_for_each(|declaration| writeln!(out, "{declaration}"))?;
        for (members, number) in self.groups.iter().sorted_by_key(|&(_, number)| number) {
            writeln!(out, "attributes #{number} = {{ {members} }}")?;
        }
        out.write_str(&self.nodes)
    }
}
