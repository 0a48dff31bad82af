//! Relocatable, position-independent objects: ELF, Mach-O and COFF.

mod tables;

use std::collections::{BTreeMap, HashMap};

use object::write::{
    Comdat, MachOBuildVersion, Mangling, Object, Relocation, SectionId, StandardSection, Symbol, SymbolId,
    SymbolSection,
};
use object::{
    BinaryFormat, ComdatKind, Endianness, RelocationEncoding, RelocationFlags, RelocationKind, SectionFlags,
    SectionKind, SymbolFlags, SymbolKind, SymbolScope, elf, macho,
};
use vplan_core::ir::{self, Binding, Function, Linkage, Visibility};
use vplan_costmodel::{System, Target};

use crate::layout::CODE_ALIGNMENT;
use crate::pool::POOL_ALIGNMENT;
use crate::program::Link;
use crate::{Backend, Compiled, Destination, Error, Reason, backend, compile};

/// A function for an object file.
#[derive(Clone, Copy, Debug)]
pub struct Definition<'a> {
    /// Valid IR.
    pub function: &'a Function,
    /// The processor to compile it for.
    pub target: &'a Target,
}

/// An object that defines these functions, whose targets have one instruction set and one operating system. It
/// holds a private copy of each constant global that they
/// use, and leaves all other symbols to the linker. A symbol that `linkages` lacks is a plain global one. A failed
/// check is an illegal instruction.
pub fn object(definitions: &[Definition], linkages: &HashMap<String, Linkage>) -> Result<Vec<u8>, Error> {
    let first = definitions.first().map_or_else(Target::host, |first| *first.target);
    let mut writer = Writer::new(&first, linkages)?;
    let mut placed = Vec::with_capacity(definitions.len());
    for &Definition { function, target } in definitions {
        if (target.architecture(), target.system()) != (first.architecture(), first.system()) {
            return Err(Error::Object(format!("code for {first} and for {target} cannot share one")));
        }
        let compiled = compile(function, target, Destination::Object)?;
        let place = writer.define(&function.name, &compiled).map_err(|reason| Error::in_function(function, reason))?;
        placed.push((function, compiled, place));
    }
    for (function, compiled, place) in &placed {
        writer.relocate(compiled, *place).map_err(|reason| Error::in_function(function, reason))?;
    }
    writer.finish().map_err(Error::Object)
}

/// An object for `target` that defines nothing.
pub fn empty_object(target: &Target) -> Result<Vec<u8>, Error> {
    Writer::new(target, &HashMap::new())?.finish().map_err(Error::Object)
}

/// The flags of a relocation that every format has its own number for.
pub(crate) fn generic(kind: RelocationKind, size: u8) -> RelocationFlags {
    RelocationFlags::Generic { kind, encoding: RelocationEncoding::Generic, size }
}

/// A section, and an offset in it.
type SectionOffset = (SectionId, u64);

struct Writer<'a> {
    object: Object<'static>,
    backend: &'static dyn Backend,
    system: System,
    linkages: &'a HashMap<String, Linkage>,
    /// The sections of code, by their group and their name.
    code: BTreeMap<(Option<String>, String), SectionId>,
    constants: SectionId,
    /// The sections of the unwind tables, by their name.
    tables: HashMap<&'static str, SectionId>,
}

impl<'a> Writer<'a> {
    fn new(target: &Target, linkages: &'a HashMap<String, Linkage>) -> Result<Self, Error> {
        let (backend, system) = (backend(target)?.0, target.system());
        let format = match system {
            System::MacOs => BinaryFormat::MachO,
            System::Windows => BinaryFormat::Coff,
            _ => BinaryFormat::Elf,
        };
        let mut object = Object::new(format, backend.architecture(), Endianness::Little);
        object.set_mangling(Mangling::None);
        let constants = object.section_id(StandardSection::ReadOnlyData);
        if format == BinaryFormat::Elf {
            // Without this section a linker makes the stack executable.
            object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
        } else if format == BinaryFormat::MachO {
            let mut version = MachOBuildVersion::default();
            (version.platform, version.minos) = (macho::PLATFORM_MACOS, macho::Version::new(11, 0, 0));
            object.set_macho_build_version(version);
        }
        Ok(Self { object, backend, system, linkages, code: BTreeMap::new(), constants, tables: HashMap::new() })
    }

    /// The bytes of a symbol's name. A first byte of 1 is how LLVM says that the rest is to be taken as it is.
    fn spelling(&self, name: &str) -> Result<Vec<u8>, Reason> {
        let prefix: &[u8] = if self.system == System::MacOs && !name.starts_with('\u{1}') { b"_" } else { b"" };
        Ok([prefix, checked(name)?].concat())
    }

    fn known(&self, name: &str) -> Result<Option<SymbolId>, Reason> {
        Ok(self.object.symbol_id(&self.spelling(name)?))
    }

    fn linkage(&self, name: &str) -> Linkage {
        self.linkages.get(name).cloned().unwrap_or_default()
    }

    /// Adds the code of a function, and its entry in the unwind table.
    fn define(&mut self, name: &str, compiled: &Compiled) -> Result<SectionOffset, Reason> {
        if self.known(name)?.is_some() {
            return Err(Reason::DefinedTwice);
        }
        let linkage = self.linkage(name);
        let symbol = self.declare(name, SymbolKind::Text, &linkage)?;
        let section = self.code_section(&linkage)?;
        let start =
            self.object.add_symbol_data(symbol, section, &compiled.code, linkage.align.max(CODE_ALIGNMENT as u64));
        self.describe_frame(symbol, (section, start), compiled)?;
        Ok((section, start))
    }

    fn code_section(&mut self, linkage: &Linkage) -> Result<SectionId, Reason> {
        if self.system != System::Unix {
            let lost = linkage.section.as_ref().map(|_| "section").or(linkage.group.as_ref().map(|_| "comdat"));
            let text = self.object.section_id(StandardSection::Text);
            return lost.map_or(Ok(text), |lost| Err(Reason::Linkage(lost, self.system.name())));
        }
        let name = linkage.section.clone().unwrap_or_else(|| ".text".into());
        let bytes = checked(&name)?.to_vec();
        Ok(*(self.code.entry((linkage.group.clone(), name)))
            .or_insert_with(|| self.object.add_section(Vec::new(), bytes, SectionKind::Text)))
    }

    fn relocate(&mut self, compiled: &Compiled, (section, start): SectionOffset) -> Result<(), Reason> {
        let pool = (!compiled.pool.is_empty()).then(|| self.pool(&compiled.pool)).transpose()?;
        let symbols = compiled.symbols.iter().map(|symbol| self.global(symbol)).collect::<Result<Vec<_>, _>>()?;
        for relocation in &compiled.relocations {
            let symbol = match relocation.link {
                Link::Pool => pool.ok_or_else(|| Reason::internal("the pool is empty"))?,
                Link::Contents(number) | Link::AddressOf(number) | Link::Function(number) => symbols[number as usize],
            };
            for (past, flags) in self.backend.relocation_flags(relocation.link, self.object.format()) {
                self.refer(
                    (section, start + relocation.offset as u64 + past),
                    symbol,
                    relocation.addend.into(),
                    flags,
                )?;
            }
        }
        Ok(())
    }

    /// Mach-O refers to data only by a symbol. Assemblers keep such names to themselves, so no source has one.
    fn pool(&mut self, bytes: &[u8]) -> Result<SymbolId, Reason> {
        let prefix = if self.system == System::MacOs { "l" } else { ".L" };
        let name = format!("\u{1}{prefix}vplan.pool.{}", self.object.section(self.constants).data().len());
        let symbol =
            self.declare(&name, SymbolKind::Data, &Linkage { binding: Binding::Local, ..Linkage::default() })?;
        self.object.add_symbol_data(symbol, self.constants, bytes, POOL_ALIGNMENT as u64);
        Ok(symbol)
    }

    fn refer(
        &mut self,
        (section, offset): SectionOffset,
        symbol: SymbolId,
        addend: i64,
        flags: RelocationFlags,
    ) -> Result<(), Reason> {
        self.object.add_relocation(section, Relocation { offset, symbol, addend, flags }).map_err(Reason::internal)
    }

    fn global(&mut self, global: &ir::Symbol) -> Result<SymbolId, Reason> {
        if let Some(known) = self.known(&global.name)? {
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
        let flags = match self.system {
            System::Unix => {
                SymbolFlags::Elf { st_info: elf::SymbolInfo::new(binding, ty), st_other: visibility.into() }
            }
            System::Windows if linkage.binding == Binding::Weak => {
                return Err(Reason::Linkage("weak linkage", self.system.name()));
            }
            _ => SymbolFlags::None,
        };
        let is_hidden = scope == SymbolScope::Dynamic && linkage.visibility == Visibility::Hidden;
        Ok(self.object.add_symbol(Symbol {
            name: self.spelling(name)?,
            value: 0,
            size: 0,
            kind,
            scope: if is_hidden { SymbolScope::Linkage } else { scope },
            weak: linkage.binding == Binding::Weak,
            section: SymbolSection::Undefined,
            flags,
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
        if let Some(known) = self.known(name)? {
            return Ok(known);
        }
        let symbol =
            self.declare(name, SymbolKind::Unknown, &Linkage { binding: Binding::Local, ..Linkage::default() })?;
        self.object.set_symbol_data(symbol, section, 0, 0);
        Ok(symbol)
    }
}

fn checked(name: &str) -> Result<&[u8], Reason> {
    let plain = name.strip_prefix('\u{1}').unwrap_or(name);
    let is_valid = !plain.is_empty() && !plain.contains(['\0', char::REPLACEMENT_CHARACTER]);
    is_valid.then_some(plain.as_bytes()).ok_or_else(|| Reason::SymbolName(name.into()))
}
