//! Kernels as bytes.
//!
//! The bytes are a mark, a version and a CRC-32 of the rest, and then a [`Body`] in Borsh's encoding. Whatever changes
//! the body, or how a stub is called, takes a new version.

use vplan_core::builder::{self, Built};
use vplan_core::ir::{self, Trap};
use vplan_costmodel::{Features, System};
use vplan_native::{Image, Outline};

use crate::{Error, ErrorKind, ParameterKind, Target, Type};

const MARK: &[u8] = b"\x7fvplan kernel\0";
const VERSION: u16 = 1;

// Each of these is stored as its place in the list, so the lists only grow at their ends.
const SYSTEMS: [System; 3] = [System::Unix, System::MacOs, System::Windows];
const KINDS: [ParameterKind; 3] = [ParameterKind::Scalar, ParameterKind::Slice, ParameterKind::SliceMut];
const TRAPS: [Trap; 5] =
    [Trap::OutOfBounds, Trap::DivisionByZero, Trap::DivisionOverflow, Trap::Overflow, Trap::Requirement];
const TYPES: [Type; 14] = {
    use Type::*;
    [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, Pointer, F16, BF16]
};

/// The CPU's name, its features and the system.
type Machine = (String, u64, u8);
/// The name, each parameter's name, type and kind, the results' types, and whether it uses raw pointers.
type Signature = (String, Vec<(String, u8, u8)>, Vec<u8>, bool);
/// Its kind, whether it reports values, and its name, its file, line and column, and its tag.
type Check = (u8, bool, Option<String>, Option<(String, u32, u32)>, Option<u64>);
/// The image, and the rest of its [`Outline`] in that order.
type Code = (Vec<u8>, u32, u32, [u32; 2], u32, Vec<u8>);
type Body = (Machine, Signature, Vec<Check>, Code);

/// All that a native kernel is. The function has no code: only its name, and the sources of the checks.
pub(crate) struct Saved {
    pub built: Built,
    pub target: Target,
    pub image: Image,
}

pub(crate) fn write(built: &Built, target: Target, Image { bytes, outline }: Image) -> Result<Vec<u8>, Error> {
    let function = &built.function;
    let machine = (target.name().to_owned(), target.0.features().bits(), place(&SYSTEMS, target.system())?);
    let parameters = built
        .parameters
        .iter()
        .map(|each| Ok((each.name().to_owned(), place(&TYPES, each.ty())?, place(&KINDS, each.kind())?)));
    let results = built.results.iter().map(|&ty| place(&TYPES, ty)).collect::<Result<_, _>>()?;
    let signature =
        (function.name.clone(), parameters.collect::<Result<_, Error>>()?, results, built.uses_raw_pointers);
    let checks = outline.traps.iter().map(|&(trap, origin, reports)| {
        let ir::Source { name, location, tag } = function[origin].clone();
        let location = location.map(|place| (place.file.to_string(), place.line, place.column));
        Ok((place(&TRAPS, trap)?, reports, name, location, tag))
    });
    let checks = checks.collect::<Result<_, Error>>()?;
    let Outline { code_size, stub, unwind_entries, parameter_count, result_bits, .. } = outline;
    let body: Body =
        (machine, signature, checks, (bytes, code_size, stub, unwind_entries, parameter_count, result_bits));
    let body = borsh::to_vec(&body).map_err(Error::unsupported)?;
    Ok([MARK, &VERSION.to_le_bytes(), &crc32fast::hash(&body).to_le_bytes(), &body].concat())
}

pub(crate) fn read(bytes: &[u8]) -> Result<Saved, Error> {
    let refusal = |message: &str| Error::new(ErrorKind::Input, message);
    let damaged = || refusal("the saved kernel is damaged or cut short");
    let rest = bytes.strip_prefix(MARK).ok_or_else(|| refusal("the bytes are not a saved kernel"))?;
    let (&version, rest) = rest.split_first_chunk().ok_or_else(damaged)?;
    let version = u16::from_le_bytes(version);
    if version != VERSION {
        return Err(refusal(&format!(
            "the saved kernel has version {version}, and this library reads version {VERSION}"
        )));
    }
    let (_, body) = rest
        .split_first_chunk()
        .filter(|(sum, body)| u32::from_le_bytes(**sum) == crc32fast::hash(body))
        .ok_or_else(damaged)?;
    let (machine, signature, checks, code): Body = borsh::from_slice(body).map_err(|_| damaged())?;
    let unknown =
        || Error::unsupported("the saved kernel has a CPU, a type or a check that only a later library knows");
    let target = target_of(&machine).ok_or_else(unknown)?;
    let (built, image) = restore(signature, checks, code).ok_or_else(unknown)?;
    Ok(Saved { built, target, image })
}

fn target_of((name, features, system): &Machine) -> Option<Target> {
    let target = vplan_costmodel::Target::named(name).ok()?.with_features(Features::from_bits(*features)?);
    Some(Target(target.with_system(item(&SYSTEMS, *system)?)))
}

fn restore(signature: Signature, checks: Vec<Check>, code: Code) -> Option<(Built, Image)> {
    let (name, parameters, results, uses_raw_pointers) = signature;
    let (bytes, code_size, stub, unwind_entries, parameter_count, result_bits) = code;
    let mut function = ir::Function::new(name, 64);
    let traps = checks.into_iter().map(|(trap, reports, name, location, tag)| {
        let location = location.map(|(file, line, column)| ir::Location { file: file.into(), line, column });
        Some((item(&TRAPS, trap)?, function.add_source(ir::Source { name, location, tag }), reports))
    });
    let traps = traps.collect::<Option<_>>()?;
    let parameters = parameters
        .iter()
        .map(|(name, ty, kind)| Some(builder::parameter(name, item(&TYPES, *ty)?, item(&KINDS, *kind)?)));
    let built = Built {
        function,
        parameters: parameters.collect::<Option<_>>()?,
        results: results.iter().map(|&ty| item(&TYPES, ty)).collect::<Option<_>>()?,
        hosts: Vec::new(),
        uses_raw_pointers,
        is_from_builder: false,
    };
    let outline = Outline { code_size, stub, unwind_entries, parameter_count, result_bits, traps, calls_out: false };
    Some((built, Image { bytes, outline }))
}

fn place<T: PartialEq + std::fmt::Debug>(list: &[T], item: T) -> Result<u8, Error> {
    let found = list.iter().position(|own| *own == item).map(|place| place as u8);
    found.ok_or_else(|| Error::unsupported(format_args!("a saved kernel cannot hold {item:?}")))
}

fn item<T: Copy>(list: &[T], place: u8) -> Option<T> {
    list.get(usize::from(place)).copied()
}
