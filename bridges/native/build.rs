//! Writes the table of opcodes that `src/x86/opcodes.rs` searches.
//!
//! iced-x86 can describe its opcodes at run time too, but its first answer takes longer than ten compilations.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use iced_x86::{Code, CpuidFeature, EncodingKind, Mnemonic, OpCodeOperandKind};

/// VEX mnemonics, and what EVEX calls the same operation. These let it reach registers 16 to 31.
const RENAMED: &[(Mnemonic, &[Mnemonic])] = {
    use Mnemonic::*;
    &[
        (Vpand, &[Vpandd, Vpandq]),
        (Vpandn, &[Vpandnd, Vpandnq]),
        (Vpor, &[Vpord, Vporq]),
        (Vpxor, &[Vpxord, Vpxorq]),
        (Vmovdqa, &[Vmovdqa32]),
        (Vmovdqu, &[Vmovdqu32]),
        (Vextracti128, &[Vextracti32x4]),
        (Vextractf128, &[Vextractf32x4]),
        (Vinserti128, &[Vinserti32x4]),
        (Vinsertf128, &[Vinsertf32x4]),
        (Vbroadcasti128, &[Vbroadcasti32x4]),
        (Vbroadcastf128, &[Vbroadcastf32x4]),
        (Vroundps, &[Vrndscaleps]),
        (Vroundpd, &[Vrndscalepd]),
        (Vroundss, &[Vrndscaless]),
        (Vroundsd, &[Vrndscalesd]),
    ]
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut codes: BTreeMap<Mnemonic, Vec<Code>> = BTreeMap::new();
    Code::values().for_each(|code| codes.entry(code.mnemonic()).or_default().push(code));
    let (mut rows, mut ranges, mut names) = (Vec::new(), String::new(), BTreeMap::new());
    let by_name: BTreeMap<_, _> = Mnemonic::values().map(|each| (format!("{each:?}").to_lowercase(), each)).collect();
    for mnemonic in Mnemonic::values() {
        let renamed = RENAMED.iter().filter(|(old, _)| *old == mnemonic).flat_map(|(_, new)| *new);
        let name = format!("{mnemonic:?}").to_lowercase();
        let legacy = name.strip_prefix('v').and_then(|stem| by_name.get(stem));
        let mut own: Vec<Code> = [&mnemonic]
            .into_iter()
            .chain(renamed)
            .chain(legacy)
            .filter_map(|name| codes.get(name))
            .flatten()
            .copied()
            .collect();
        own.sort_by_key(|code| immediate_bytes(*code));
        let start = rows.len();
        rows.extend(own.into_iter().filter_map(|code| row(code, code.mnemonic() != mnemonic)));
        write!(ranges, "({start}, {}),", rows.len())?;
        if rows.len() > start {
            names.insert(name, mnemonic);
        }
    }
    let names: String = names.iter().map(|(name, mnemonic)| format!("({name:?}, Mnemonic::{mnemonic:?}),\n")).collect();
    let table = format!(
        "static OPCODES: &[Opcode] = &[{}];\n\
         static RANGES: &[(u16, u16)] = &[{ranges}];\n\
         static NAMES: &[(&str, Mnemonic)] = &[{names}];\n",
        rows.concat()
    );
    std::fs::write(Path::new(&std::env::var("OUT_DIR")?).join("opcodes.rs"), table)?;
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}

fn immediate_bytes(code: Code) -> u32 {
    match code.op_code().op_kinds().last() {
        Some(OpCodeOperandKind::imm64) => 8,
        Some(OpCodeOperandKind::imm32 | OpCodeOperandKind::imm32sex64) => 4,
        Some(OpCodeOperandKind::imm16) => 2,
        _ => 1,
    }
}

/// The opcode as a Rust expression, unless the back end has no use for it. A renamed opcode takes no write mask,
/// because its VEX name does not say how wide a lane is.
fn row(code: Code, renamed: bool) -> Option<String> {
    let info = code.op_code();
    if !info.is_instruction() || !info.mode64() {
        return None;
    }
    // SSE's instructions are filed under AVX's names only.
    let is_sse = info.encoding() == EncodingKind::Legacy
        && code.cpuid_features().iter().any(|each| format!("{each:?}").contains("SSE"));
    if info.encoding() == EncodingKind::Legacy && is_sse != renamed {
        return None;
    }
    let needs = code.cpuid_features().iter().map(|&feature| feature_name(feature)).collect::<Option<Vec<_>>>()?;
    let needs: String = needs.iter().map(|name| format!(".union(Features::{name})")).collect();
    let slots = info.op_kinds().iter().map(|&kind| slot(kind)).collect::<Option<Vec<_>>>()?.join(", ");
    let evex = info.encoding() == EncodingKind::EVEX;
    let (memory_bytes, broadcast_bytes) = (info.memory_size().size(), info.broadcast_memory_size().size());
    let maskable = info.can_use_op_mask_register() && !renamed;
    Some(format!(
        "Opcode {{ code: Code::{code:?}, needs: Features::empty(){needs}, slots: &[{slots}], evex: {evex}, is_sse: {is_sse}, \
         maskable: {maskable}, memory_bytes: {memory_bytes}, broadcast_bytes: {broadcast_bytes} }},\n"
    ))
}

fn feature_name(feature: CpuidFeature) -> Option<String> {
    use CpuidFeature::*;
    match feature {
        INTEL8086 | INTEL186 | INTEL386 | INTEL486 | X64 | CMOV => Some("empty()".into()),
        SSE => Some("SSE2".into()),
        SSE2 | SSE3 | SSSE3 | SSE4_1 | SSE4_2 => Some(format!("{feature:?}").replace('_', "")),
        POPCNT | LZCNT | BMI1 | BMI2 | AVX | AVX2 | FMA | GFNI | AVX_VNNI | AVX512F | AVX512VL | AVX512BW
        | AVX512DQ | AVX512CD | AVX512_VBMI | AVX512_VBMI2 | AVX512_VNNI | AVX512_BITALG | AVX512_VPOPCNTDQ | F16C
        | AVX512_BF16 | AVX512_FP16 => Some(format!("{feature:?}").replace("AVX512_", "AVX512")),
        _ => None,
    }
}

fn slot(kind: OpCodeOperandKind) -> Option<&'static str> {
    use OpCodeOperandKind::*;
    Some(match kind {
        r8_reg | r8_opcode => "Slot::Register(Kind::Byte)",
        r16_reg | r16_rm | r16_opcode => "Slot::Register(Kind::Word)",
        r32_reg | r32_rm | r32_opcode | r32_vvvv => "Slot::Register(Kind::Dword)",
        r64_reg | r64_rm | r64_opcode | r64_vvvv => "Slot::Register(Kind::Qword)",
        xmm_reg | xmm_rm | xmm_vvvv | xmm_is4 => "Slot::Register(Kind::V128)",
        ymm_reg | ymm_rm | ymm_vvvv | ymm_is4 => "Slot::Register(Kind::V256)",
        zmm_reg | zmm_rm | zmm_vvvv => "Slot::Register(Kind::V512)",
        k_reg | k_rm | k_vvvv => "Slot::Register(Kind::Mask)",
        r8_or_mem => "Slot::RegisterOrMemory(Kind::Byte)",
        r16_or_mem => "Slot::RegisterOrMemory(Kind::Word)",
        r32_or_mem => "Slot::RegisterOrMemory(Kind::Dword)",
        r64_or_mem => "Slot::RegisterOrMemory(Kind::Qword)",
        xmm_or_mem => "Slot::RegisterOrMemory(Kind::V128)",
        ymm_or_mem => "Slot::RegisterOrMemory(Kind::V256)",
        zmm_or_mem => "Slot::RegisterOrMemory(Kind::V512)",
        k_or_mem => "Slot::RegisterOrMemory(Kind::Mask)",
        mem => "Slot::Memory",
        mem_vsib32x | mem_vsib64x => "Slot::Lanes(Kind::V128)",
        mem_vsib32y | mem_vsib64y => "Slot::Lanes(Kind::V256)",
        mem_vsib32z | mem_vsib64z => "Slot::Lanes(Kind::V512)",
        cl => "Slot::Count",
        imm8 => "Slot::Immediate(OpKind::Immediate8)",
        imm8sex16 => "Slot::Immediate(OpKind::Immediate8to16)",
        imm8sex32 => "Slot::Immediate(OpKind::Immediate8to32)",
        imm8sex64 => "Slot::Immediate(OpKind::Immediate8to64)",
        imm16 => "Slot::Immediate(OpKind::Immediate16)",
        imm32 => "Slot::Immediate(OpKind::Immediate32)",
        imm32sex64 => "Slot::Immediate(OpKind::Immediate32to64)",
        imm64 => "Slot::Immediate(OpKind::Immediate64)",
        _ => return Option::None,
    })
}
