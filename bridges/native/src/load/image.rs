//! A function with all that it needs, as bytes that run at any address.

use vplan_core::ir::{Function, Origin, Trap};
use vplan_costmodel::{System, Target};

use crate::convention::Signature;
use crate::pool::POOL_ALIGNMENT;
use crate::program::Link;
use crate::unwind::{Dwarf, Prologue, windows};
use crate::{Backend, Compiled, Destination, Error, Reason, backend, compile};

/// The code of a function, its stub, their unwind tables and its constants, with no relocations left.
#[derive(Clone, Debug)]
pub struct Image {
    /// The function's entry is the first.
    pub bytes: Vec<u8>,
    /// What is where.
    pub outline: Outline,
}

/// What it takes to call an [`Image`].
#[derive(Clone, Debug)]
pub struct Outline {
    /// The bytes of the function's instructions.
    pub code_size: u32,
    /// Where the stub starts.
    pub stub: u32,
    /// Where the entries of the function and of the stub are in the system's kind of unwind table.
    pub unwind_entries: [u32; 2],
    /// How many words a call passes.
    pub parameter_count: u32,
    /// The width of each result.
    pub result_bits: Vec<u8>,
    /// The checks that can fail, each with whether it reports values.
    pub traps: Vec<(Trap, Origin, bool)>,
    /// Whether it holds the addresses of other functions, and so belongs to this process.
    pub calls_out: bool,
}

/// Where a routine starts, how long it is, and its prologue.
type Routine<'a> = (usize, usize, &'a Prologue);

impl Image {
    /// Compiles `function`, which is valid IR. Its calls need [`Callee::address`], and its symbols
    /// [`Symbol::contents`].
    ///
    /// [`Callee::address`]: vplan_core::ir::Callee::address
    /// [`Symbol::contents`]: vplan_core::ir::Symbol::contents
    pub fn new(function: &Function, target: &Target) -> Result<Self, Error> {
        let compiled = compile(function, target, Destination::Loaded)?;
        let (backend, convention) = backend(target)?;
        let linked = Signature::of(function, convention)
            .ok_or(Reason::TooManyResults)
            .and_then(|signature| Self::link(function, compiled, backend.stub(&signature)?, backend, target.system()));
        linked.map_err(|reason| Error::in_function(function, reason))
    }

    fn link(
        function: &Function,
        mut compiled: Compiled,
        stub: (Vec<u8>, Prologue),
        backend: &dyn Backend,
        system: System,
    ) -> Result<Self, Reason> {
        let (code_size, mut bytes) = (compiled.code.len(), std::mem::take(&mut compiled.code));
        let stub_start = append(&mut bytes, &stub.0, 16);
        let routines = [(0, code_size, &compiled.prologue), (stub_start, stub.0.len(), &stub.1)];
        let unwind_entries = match system {
            System::Windows => append_windows_table(&mut bytes, routines)?,
            _ => append_dwarf_table(&mut bytes, routines, backend.dwarf()),
        };
        let mut data =
            |contents: &[u8]| append(&mut bytes, contents, if contents.is_empty() { 1 } else { POOL_ALIGNMENT });
        let pool = data(&compiled.pool);
        let contents: Vec<_> =
            compiled.symbols.iter().map(|symbol| symbol.contents.as_deref().map(&mut data)).collect();
        for relocation in &compiled.relocations {
            let place = match relocation.link {
                Link::Pool => pool,
                Link::Function(number) if compiled.symbols[number as usize].name == function.name => 0,
                Link::Contents(number) | Link::AddressOf(number) | Link::Function(number) => contents[number as usize]
                    .ok_or_else(|| Reason::Unresolved(compiled.symbols[number as usize].name.clone()))?,
            };
            let distance = place as i64 + i64::from(relocation.addend) - relocation.offset as i64;
            backend.patch(&mut bytes[relocation.offset..], relocation.link, distance)?;
        }
        let outline = Outline {
            code_size: code_size as u32,
            stub: stub_start as u32,
            unwind_entries,
            parameter_count: function.parameters().len() as u32,
            result_bits: function.results.iter().map(|ty| ty.bits() as u8).collect(),
            traps: compiled.traps,
            calls_out: compiled.calls_out,
        };
        Ok(Self { bytes, outline })
    }
}

/// Adds `bytes` at the next multiple of `alignment`, and says where that is.
fn append(image: &mut Vec<u8>, bytes: &[u8], alignment: usize) -> usize {
    image.resize(image.len().next_multiple_of(alignment), 0);
    image.extend_from_slice(bytes);
    image.len() - bytes.len()
}

/// One unwinder takes an entry, and another all up to an empty one. So an empty one follows each.
fn append_dwarf_table(image: &mut Vec<u8>, routines: [Routine; 2], dwarf: &Dwarf) -> [u32; 2] {
    let table = append(image, &dwarf.common_entry(), Dwarf::ALIGNMENT);
    routines.map(|(start, length, prologue)| {
        let place = image.len();
        image.extend(dwarf.function_entry(prologue, place - table, length).into_iter().chain([0; Dwarf::ALIGNMENT]));
        let field = place + Dwarf::ADDRESS_OFFSET;
        image[field..][..4].copy_from_slice(&(start.wrapping_sub(field) as u32).to_le_bytes());
        place as u32
    })
}

fn append_windows_table(image: &mut Vec<u8>, routines: [Routine; 2]) -> Result<[u32; 2], Reason> {
    let [function, stub] = routines.map(|(start, length, prologue)| {
        let description = append(image, &windows::description(prologue)?, windows::ALIGNMENT);
        let entry = [start, start + length, description].map(|field| (field as u32).to_le_bytes()).concat();
        Ok(append(image, &entry, windows::ALIGNMENT) as u32)
    });
    Ok([function?, stub?])
}
