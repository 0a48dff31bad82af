//! Which core an AArch64 system has, from the numbers of its main identification register.

const ARM: u32 = 0x41;
const QUALCOMM: u32 = 0x51;
const APPLE: u32 = 0x61;
const MICROSOFT: u32 = 0x6d;

/// An implementer, its part numbers, and the processor that stands for them. Faster cores come later.
const PARTS: &[(u32, &[u32], &str)] = &[
    (ARM, &[0xd03, 0xd04], "cortex-a53"),
    (QUALCOMM, &[0x801], "cortex-a53"),
    (ARM, &[0xd05], "cortex-a55"),
    (QUALCOMM, &[0x803, 0x805], "cortex-a55"),
    (ARM, &[0xd07, 0xd08, 0xd09], "cortex-a72"),
    (QUALCOMM, &[0x800], "cortex-a73"),
    (ARM, &[0xd0b, 0xd0e], "cortex-a76"),
    (QUALCOMM, &[0x804], "cortex-a76"),
    (ARM, &[0xd0c], "neoverse-n1"),
    (ARM, &[0xd0d], "cortex-a77"),
    (ARM, &[0xd41, 0xd42, 0xd4b], "cortex-a78"),
    (ARM, &[0xd44, 0xd4c], "cortex-x1"),
    (ARM, &[0xd40], "neoverse-v1"),
    (ARM, &[0xd49], "neoverse-n2"),
    (MICROSOFT, &[0xd49], "neoverse-n2"),
    (ARM, &[0xd48, 0xd4e], "cortex-x3"),
    (ARM, &[0xd4f], "neoverse-v2"),
    (ARM, &[0xd82, 0xd85], "cortex-x4"),
    (ARM, &[0xd83, 0xd84], "neoverse-v3"),
    (QUALCOMM, &[0x001], "oryon-1"),
    (APPLE, &[0x020, 0x021, 0x022, 0x023, 0x024, 0x025, 0x028, 0x029], "apple-m1"),
    (APPLE, &[0x030, 0x031, 0x032, 0x033, 0x034, 0x035, 0x038, 0x039], "apple-m2"),
    (APPLE, &[0x048, 0x049], "apple-m3"),
];

/// The fastest known core among implementers and parts. Hot loops end up there on a system with several kinds.
fn fastest(cores: &[(u32, u32)]) -> Option<&'static str> {
    let is_present = |maker: u32, parts: &[u32]| cores.iter().any(|core| core.0 == maker && parts.contains(&core.1));
    PARTS.iter().rev().find(|(maker, parts, _)| is_present(*maker, parts)).map(|row| row.2)
}

fn hexadecimal(text: &str) -> Option<u32> {
    u32::from_str_radix(text.trim().trim_start_matches("0x"), 16).ok()
}

/// From Linux's `/proc/cpuinfo`.
pub(crate) fn in_cpuinfo(text: &str) -> Option<&'static str> {
    let numbers = |key| text.lines().filter_map(move |line| hexadecimal(line.strip_prefix(key)?.split_once(':')?.1));
    fastest(&numbers("CPU implementer").zip(numbers("CPU part")).collect::<Vec<_>>())
}

/// From Windows's `PROCESSOR_IDENTIFIER`, which has the first core's part. It names the maker of the chip, who may
/// have taken the core from Arm.
pub(crate) fn in_identifier(text: &str) -> Option<&'static str> {
    let part = hexadecimal(text.split_once(" Model ")?.1.split(' ').next()?)?;
    let maker = if text.contains("Qualcomm") { QUALCOMM } else { ARM };
    fastest(&[(maker, part), (ARM, part)])
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[test]
    fn every_part_has_a_model() {
        PARTS.iter().for_each(|(_, _, name)| assert!(crate::cpus::find(name).is_some(), "{name}"));
    }

    #[rstest]
    #[case::graviton(&[(0x41, 0xd40); 2], Some("neoverse-v1"))]
    #[case::big_and_little(&[(0x41, 0xd05), (0x41, 0xd0b), (0x41, 0xd05)], Some("cortex-a76"))]
    #[case::asahi(&[(0x61, 0x022), (0x61, 0x023)], Some("apple-m1"))]
    #[case::unknown_maker(&[(0x48, 0xd40)], None)]
    fn linux_lists_every_core(#[case] cores: &[(u32, u32)], #[case] expected: Option<&str>) {
        let entry = |(maker, part): &(u32, u32)| {
            format!(
                "CPU implementer\t: {maker:#x}\nCPU architecture: 8\nCPU variant\t: 0x1\nCPU part\t: {part:#05x}\n\n"
            )
        };
        assert_eq!(in_cpuinfo(&cores.iter().map(entry).collect::<String>()), expected);
    }

    #[rstest]
    #[case("ARMv8 (64-bit) Family 8 Model 1 Revision 201, Qualcomm Technologies Inc", Some("oryon-1"))]
    #[case("ARMv8 (64-bit) Family 8 Model D4B Revision   0, Qualcomm Technologies Inc", Some("cortex-a78"))]
    #[case("ARMv8 (64-bit) Family 8 Model D49 Revision   0, MICROSOFT CORPORATION", Some("neoverse-n2"))]
    #[case("", None)]
    fn windows_names_the_first_core(#[case] identifier: &str, #[case] expected: Option<&str>) {
        assert_eq!(in_identifier(identifier), expected);
    }
}
