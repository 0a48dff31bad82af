//! Relocatable, position-independent ELF objects.

use std::collections::{BTreeMap, HashMap};

use object::write::{Comdat, Object, Relocation, SectionId, StandardSection, Symbol, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, ComdatKind, Endianness, RelocationEncoding, RelocationFlags, RelocationKind,
    SectionFlags, SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf,
};
use vplan_core::ir::{self, Binding, Function, Linkage, Visibility};
use vplan_costmodel::Target;

use crate::layout::CODE_ALIGNMENT;
use crate::machine::Link;
use crate::pool::POOL_ALIGNMENT;
use crate::{Compiled, Destination, Error, Reason, compile, unwind};

/// A function for an object file.
#[derive(Clone, Copy, Debug)]
pub struct Definition<'a> {
    /// Valid IR.
    pub function: &'a Function,
    /// The processor to compile it for.
    pub target: &'a Target,
}

/// An x86-64 ELF object that defines these functions. It holds a private copy of each constant global that they
/// use, and leaves all other symbols to the linker. A symbol that `linkages` lacks is a plain global one. A failed
/// check is an illegal instruction.
pub fn object(definitions: &[Definition], linkages: &HashMap<String, Linkage>) -> Result<Vec<u8>, Error> {
    let mut writer = Writer::new(linkages);
    let mut placed = Vec::with_capacity(definitions.len());
    for &Definition { function, target } in definitions {
        let compiled = compile(function, target, Destination::Object)?;
        let place = writer.define(&function.name, &compiled).map_err(|reason| Error::in_function(function, reason))?;
        placed.push((function, compiled, place));
    }
    for (function, compiled, place) in &placed {
        writer.relocate(compiled, *place).map_err(|reason| Error::in_function(function, reason))?;
    }
    writer.finish().map_err(Error::Object)
}

/// A section, and an offset in it.
type SectionOffset = (SectionId, u64);

struct Writer<'a> {
    object: Object<'static>,
    linkages: &'a HashMap<String, Linkage>,
    /// The sections of code, by their group and their name.
    code: BTreeMap<(Option<String>, String), SectionId>,
    constants: SectionId,
    frames: SectionId,
}

impl<'a> Writer<'a> {
    fn new(linkages: &'a HashMap<String, Linkage>) -> Self {
        let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        let constants = object.section_id(StandardSection::ReadOnlyData);
        let frames = object.add_section(Vec::new(), b".eh_frame".to_vec(), SectionKind::ReadOnlyData);
        object.append_section_data(frames, &unwind::common_entry(), unwind::ALIGNMENT);
        // Without this section a linker makes the stack executable.
        object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
        Self { object, linkages, code: BTreeMap::new(), constants, frames }
    }

    fn linkage(&self, name: &str) -> Linkage {
        self.linkages.get(name).cloned().unwrap_or_default()
    }

    /// Adds the code of a function, and its entry in the unwind table.
    fn define(&mut self, name: &str, compiled: &Compiled) -> Result<SectionOffset, Reason> {
        if self.object.symbol_id(spelling(name)?).is_some() {
            return Err(Reason::DefinedTwice);
        }
        let linkage = self.linkage(name);
        let symbol = self.declare(name, SymbolKind::Text, &linkage)?;
        let section_name = linkage.section.unwrap_or_else(|| ".text".into());
        let bytes = spelling(&section_name)?.to_vec();
        let section = *(self.code.entry((linkage.group, section_name)))
            .or_insert_with(|| self.object.add_section(Vec::new(), bytes, SectionKind::Text));
        let start =
            self.object.add_symbol_data(symbol, section, &compiled.code, linkage.align.max(CODE_ALIGNMENT as u64));

        let offset = self.object.section(self.frames).data().len() as u64;
        let entry = unwind::function_entry(&compiled.frame, offset, compiled.code.len());
        self.object.append_section_data(self.frames, &entry, unwind::ALIGNMENT);
        let code = self.object.section_symbol(section);
        self.refer((self.frames, offset + unwind::ADDRESS_OFFSET), code, start as i64, RelocationKind::Relative)?;
        Ok((section, start))
    }

    fn relocate(&mut self, compiled: &Compiled, (section, start): SectionOffset) -> Result<(), Reason> {
        let pool = self.object.append_section_data(self.constants, &compiled.pool, POOL_ALIGNMENT as u64);
        let symbols = compiled.symbols.iter().map(|symbol| self.global(symbol)).collect::<Result<Vec<_>, _>>()?;
        for relocation in &compiled.relocations {
            let (symbol, past, kind) = match relocation.link {
                Link::Pool => (self.object.section_symbol(self.constants), pool, RelocationKind::Relative),
                Link::Contents(number) => (symbols[number as usize], 0, RelocationKind::Relative),
                Link::AddressOf(number) => (symbols[number as usize], 0, RelocationKind::GotRelative),
                Link::Function(number) => (symbols[number as usize], 0, RelocationKind::PltRelative),
            };
            let addend = past as i64 + i64::from(relocation.addend);
            self.refer((section, start + relocation.offset as u64), symbol, addend, kind)?;
        }
        Ok(())
    }

    fn refer(
        &mut self,
        (section, offset): SectionOffset,
        symbol: SymbolId,
        addend: i64,
        kind: RelocationKind,
    ) -> Result<(), Reason> {
        let flags = RelocationFlags::Generic { kind, encoding: RelocationEncoding::Generic, size: 32 };
        self.object.add_relocation(section, Relocation { offset, symbol, addend, flags }).map_err(Reason::internal)
    }

    fn global(&mut self, global: &ir::Symbol) -> Result<SymbolId, Reason> {
        if let Some(known) = self.object.symbol_id(spelling(&global.name)?) {
            return Ok(known);
        }
        let linkage = self.linkage(&global.name);
        let Some(contents) = &global.contents else { return self.declare(&global.name, SymbolKind::Unknown, &linkage) };
        let align = linkage.align.max(POOL_ALIGNMENT as u64);
        let symbol = self.declare(&global.name, SymbolKind::Data, &Linkage { binding: Binding::Local, ..linkage })?;
        self.object.add_symbol_data(symbol, self.constants, contents, align);
        Ok(symbol)
    }

    fn declare(&mut self, name: &str, kind: SymbolKind, linkage: &Linkage) -> Result<SymbolId, Reason> {
        let (scope, binding) = match linkage.binding {
            Binding::Global => (SymbolScope::Dynamic, elf::STB_GLOBAL),
            Binding::Weak => (SymbolScope::Dynamic, elf::STB_WEAK),
            Binding::Local => (SymbolScope::Compilation, elf::STB_LOCAL),
        };
        let visibility = match linkage.visibility {
            Visibility::Default => elf::STV_DEFAULT,
            Visibility::Protected => elf::STV_PROTECTED,
            Visibility::Hidden => elf::STV_HIDDEN,
        };
        let (kind, ty) = match kind {
            SymbolKind::Text => (kind, elf::STT_FUNC),
            SymbolKind::Data => (kind, elf::STT_OBJECT),
            // The writer finds only code and data by name.
            _ => (SymbolKind::Data, elf::STT_NOTYPE),
        };
        Ok(self.object.add_symbol(Symbol {
            name: spelling(name)?.into(),
            value: 0,
            size: 0,
            kind,
            scope,
            weak: linkage.binding == Binding::Weak,
            section: SymbolSection::Undefined,
            flags: SymbolFlags::Elf { st_info: elf::SymbolInfo::new(binding, ty), st_other: visibility.into() },
        }))
    }

    /// Adds the groups, each under the symbol of its name.
    fn finish(mut self) -> Result<Vec<u8>, String> {
        let mut groups = BTreeMap::<String, Vec<SectionId>>::new();
        for ((group, _), section) in std::mem::take(&mut self.code) {
            group.into_iter().for_each(|group| groups.entry(group).or_default().push(section));
        }
        for (name, sections) in groups {
            for &section in &sections {
                if let SectionFlags::Elf { sh_flags, .. } = self.object.section_flags_mut(section) {
                    *sh_flags |= elf::SHF_GROUP;
                }
            }
            let symbol = self.group_symbol(&name, sections[0]).map_err(|reason| reason.to_string())?;
            self.object.add_comdat(Comdat { kind: ComdatKind::Any, symbol, sections });
        }
        self.object.write().map_err(|error| error.to_string())
    }

    fn group_symbol(&mut self, name: &str, section: SectionId) -> Result<SymbolId, Reason> {
        if let Some(known) = self.object.symbol_id(spelling(name)?) {
            return Ok(known);
        }
        let symbol =
            self.declare(name, SymbolKind::Unknown, &Linkage { binding: Binding::Local, ..Linkage::default() })?;
        self.object.set_symbol_data(symbol, section, 0, 0);
        Ok(symbol)
    }
}

/// The bytes of a name in the object. A first byte of 1 is how LLVM says that the rest is to be taken as it is.
fn spelling(name: &str) -> Result<&[u8], Reason> {
    let plain = name.strip_prefix('\u{1}').unwrap_or(name);
    let is_valid = !plain.is_empty() && !plain.contains(['\0', char::REPLACEMENT_CHARACTER]);
    is_valid.then_some(plain.as_bytes()).ok_or_else(|| Reason::SymbolName(name.into()))
}
