//! Relocatable, position-independent ELF objects.

use object::write::{Object, Relocation, SectionId, StandardSection, Symbol, SymbolId, SymbolSection};
use object::{
    Architecture, BinaryFormat, Endianness, RelocationEncoding, RelocationFlags, RelocationKind, SectionKind,
    SymbolFlags, SymbolKind, SymbolScope,
};
use vplan_core::ir::{self, Function};
use vplan_costmodel::Target;

use crate::layout::CODE_ALIGNMENT;
use crate::machine::Link;
use crate::pool::POOL_ALIGNMENT;
use crate::{Compiled, Error, Linkage, Reason, compile};

/// A function for an object file.
#[derive(Clone, Copy, Debug)]
pub struct Definition<'a> {
    /// Valid IR.
    pub function: &'a Function,
    /// The processor to compile it for.
    pub target: &'a Target,
    /// Whether other objects can call it.
    pub exported: bool,
}

/// An x86-64 ELF object that defines these functions. It holds a private copy of each constant global that they
/// use, and leaves all other symbols to the linker. A failed check is an illegal instruction.
pub fn object(definitions: &[Definition]) -> Result<Vec<u8>, Error> {
    let mut writer = Writer::new();
    let mut placed = Vec::with_capacity(definitions.len());
    for definition in definitions {
        let compiled = compile(definition.function, definition.target, Linkage::Object)?;
        let start = writer.define(definition, &compiled).map_err(|why| Error::in_function(definition.function, why))?;
        placed.push((definition.function, compiled, start));
    }
    for (function, compiled, start) in &placed {
        writer.relocate(compiled, *start).map_err(|reason| Error::in_function(function, reason))?;
    }
    writer.object.write().map_err(|error| Error::Object(error.to_string()))
}

struct Writer {
    object: Object<'static>,
    text: SectionId,
    constants: SectionId,
}

impl Writer {
    fn new() -> Self {
        let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
        let (text, constants) =
            (object.section_id(StandardSection::Text), object.section_id(StandardSection::ReadOnlyData));
        // Without this section a linker makes the stack executable.
        object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);
        Self { object, text, constants }
    }

    /// Adds the code of a function, and tells where it starts.
    fn define(&mut self, definition: &Definition, compiled: &Compiled) -> Result<u64, Reason> {
        let name = &definition.function.name;
        if self.object.symbol_id(name.as_bytes()).is_some() {
            return Err(Reason::DefinedTwice);
        }
        let scope = if definition.exported { SymbolScope::Dynamic } else { SymbolScope::Compilation };
        let symbol = self.declare(name, SymbolKind::Text, scope)?;
        Ok(self.object.add_symbol_data(symbol, self.text, &compiled.code, CODE_ALIGNMENT as u64))
    }

    fn relocate(&mut self, compiled: &Compiled, start: u64) -> Result<(), Reason> {
        let pool = self.object.append_section_data(self.constants, &compiled.pool, POOL_ALIGNMENT as u64);
        let symbols = compiled.symbols.iter().map(|symbol| self.global(symbol)).collect::<Result<Vec<_>, _>>()?;
        for relocation in &compiled.relocations {
            let (symbol, past, kind) = match relocation.link {
                Link::Pool => (self.object.section_symbol(self.constants), pool, RelocationKind::Relative),
                Link::Contents(number) => (symbols[number as usize], 0, RelocationKind::Relative),
                Link::AddressOf(number) => (symbols[number as usize], 0, RelocationKind::GotRelative),
                Link::Function(number) => (symbols[number as usize], 0, RelocationKind::PltRelative),
            };
            let relocation = Relocation {
                offset: start + relocation.offset as u64,
                symbol,
                addend: past as i64 + i64::from(relocation.addend),
                flags: RelocationFlags::Generic { kind, encoding: RelocationEncoding::Generic, size: 32 },
            };
            self.object.add_relocation(self.text, relocation).map_err(Reason::internal)?;
        }
        Ok(())
    }

    fn global(&mut self, global: &ir::Symbol) -> Result<SymbolId, Reason> {
        if let Some(known) = self.object.symbol_id(global.name.as_bytes()) {
            return Ok(known);
        }
        let Some(contents) = &global.contents else {
            return self.declare(&global.name, SymbolKind::Data, SymbolScope::Dynamic);
        };
        let symbol = self.declare(&global.name, SymbolKind::Data, SymbolScope::Compilation)?;
        self.object.add_symbol_data(symbol, self.constants, contents, POOL_ALIGNMENT as u64);
        Ok(symbol)
    }

    fn declare(&mut self, name: &str, kind: SymbolKind, scope: SymbolScope) -> Result<SymbolId, Reason> {
        if name.is_empty() || name.contains('\0') {
            return Err(Reason::SymbolName(name.into()));
        }
        let (section, flags) = (SymbolSection::Undefined, SymbolFlags::None);
        Ok(self.object.add_symbol(Symbol {
            name: name.into(),
            value: 0,
            size: 0,
            kind,
            scope,
            weak: false,
            section,
            flags,
        }))
    }
}
