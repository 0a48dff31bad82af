//! The unwind tables of each format.

use object::write::{SectionId, SymbolId};
use object::{RelocationKind, SectionKind};
use vplan_costmodel::System;

use super::{SectionOffset, Writer, generic};
use crate::unwind::{Dwarf, windows};
use crate::{Compiled, Reason};

impl Writer<'_> {
    /// Adds the entry for the function `symbol`, whose code is at `place`.
    pub(super) fn describe_frame(
        &mut self,
        symbol: SymbolId,
        place: SectionOffset,
        compiled: &Compiled,
    ) -> Result<(), Reason> {
        match self.system {
            System::MacOs => self.add_compact_entry(symbol, compiled),
            System::Windows => self.add_windows_entry(symbol, compiled),
            _ => self.add_dwarf_entry(place, compiled),
        }
    }

    /// Adds `bytes` to the section `name`.
    fn append(&mut self, name: &'static str, bytes: &[u8], alignment: usize) -> SectionOffset {
        let section = self.table(name);
        (section, self.object.append_section_data(section, bytes, alignment as u64))
    }

    fn table(&mut self, name: &'static str) -> SectionId {
        // Apple's linker reads this segment, and leaves it out of the program.
        let (segment, kind) = match self.system {
            System::MacOs => ("__LD", SectionKind::Debug),
            _ => ("", SectionKind::ReadOnlyData),
        };
        *self.tables.entry(name).or_insert_with(|| self.object.add_section(segment.into(), name.into(), kind))
    }

    fn add_dwarf_entry(&mut self, (section, start): SectionOffset, compiled: &Compiled) -> Result<(), Reason> {
        let (dwarf, table) = (self.backend.dwarf(), self.table(".eh_frame"));
        if self.object.section(table).data().is_empty() {
            self.append(".eh_frame", &dwarf.common_entry(), Dwarf::ALIGNMENT);
        }
        let entry =
            dwarf.function_entry(&compiled.prologue, self.object.section(table).data().len(), compiled.code.len());
        let (offset, code) =
            (self.append(".eh_frame", &entry, Dwarf::ALIGNMENT).1, self.object.section_symbol(section));
        self.refer(
            (table, offset + Dwarf::ADDRESS_OFFSET as u64),
            code,
            start as i64,
            generic(RelocationKind::Relative, 32),
        )
    }

    /// The function's address, length and frame, and two addresses that only serve exceptions.
    fn add_compact_entry(&mut self, symbol: SymbolId, compiled: &Compiled) -> Result<(), Reason> {
        let words = [0, 0, compiled.code.len() as u32, self.backend.compact_unwind(&compiled.prologue), 0, 0, 0, 0];
        let entry = self.append("__compact_unwind", &words.map(u32::to_le_bytes).concat(), 8);
        self.refer(entry, symbol, 0, generic(RelocationKind::Absolute, 64))
    }

    /// Where the function starts and ends, and where its description is.
    fn add_windows_entry(&mut self, symbol: SymbolId, compiled: &Compiled) -> Result<(), Reason> {
        let (descriptions, offset) =
            self.append(".xdata", &windows::description(&compiled.prologue)?, windows::ALIGNMENT);
        let (table, entry) = self.append(".pdata", &[0; 12], windows::ALIGNMENT);
        let fields =
            [(symbol, 0), (symbol, compiled.code.len() as u64), (self.object.section_symbol(descriptions), offset)];
        (entry..).step_by(4).zip(fields).try_for_each(|(field, (symbol, past))| {
            self.refer((table, field), symbol, past as i64, generic(RelocationKind::ImageOffset, 32))
        })
    }
}
