//! Tells apart the CPUs whose events differ.

use std::sync::LazyLock;

/// A kind of core for which there are presets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cpu {
    /// Intel Haswell.
    Haswell,
    /// Intel Broadwell.
    Broadwell,
    /// Intel Skylake, Kaby Lake and Cascade Lake.
    Skylake,
    /// Intel Ice Lake servers.
    IceLake,
    /// Intel Sapphire Rapids and Emerald Rapids.
    SapphireRapids,
    /// AMD Zen 2.
    Zen2,
    /// AMD Zen 3.
    Zen3,
    /// AMD Zen 4.
    Zen4,
    /// Arm Neoverse N1, N2, V1 and V2, and Fujitsu A64FX.
    Arm,
    /// IBM POWER9.
    Power9,
}

impl Cpu {
    /// The one that this process runs on.
    pub fn this() -> Option<Self> {
        static THIS: LazyLock<Option<Cpu>> = LazyLock::new(Cpu::detect);
        *THIS
    }

    #[cfg(target_arch = "x86_64")]
    fn detect() -> Option<Self> {
        let cpuid = raw_cpuid::CpuId::new();
        let (vendor, id) = (cpuid.get_vendor_info()?, cpuid.get_feature_info()?);
        Self::of_x86(vendor.as_str(), id.family_id(), id.model_id())
    }

    #[cfg(not(target_arch = "x86_64"))]
    fn detect() -> Option<Self> {
        Self::of_cpuinfo(&std::fs::read_to_string("/proc/cpuinfo").ok()?)
    }

    /// From what CPUID says.
    pub fn of_x86(vendor: &str, family: u8, model: u8) -> Option<Self> {
        Some(match (vendor, family, model) {
            ("GenuineIntel", 6, 0x3c | 0x3f | 0x45 | 0x46) => Self::Haswell,
            ("GenuineIntel", 6, 0x3d | 0x47 | 0x4f | 0x56) => Self::Broadwell,
            ("GenuineIntel", 6, 0x4e | 0x55 | 0x5e | 0x8e | 0x9e) => Self::Skylake,
            ("GenuineIntel", 6, 0x6a | 0x6c) => Self::IceLake,
            ("GenuineIntel", 6, 0x8f | 0xcf) => Self::SapphireRapids,
            ("AuthenticAMD", 0x17, 0x30..) => Self::Zen2,
            ("AuthenticAMD", 0x19, 0x10..=0x1f | 0x60..=0xaf) => Self::Zen4,
            ("AuthenticAMD", 0x19, ..0x60) => Self::Zen3,
            _ => return None,
        })
    }

    /// From the text of `/proc/cpuinfo`, on Arm and POWER.
    pub fn of_cpuinfo(text: &str) -> Option<Self> {
        let field = |wanted| {
            let mut fields = text.lines().filter_map(|line| line.split_once(':'));
            fields.find_map(|(name, value)| (name.trim() == wanted).then_some(value.trim()))
        };
        match field("CPU implementer").zip(field("CPU part")) {
            Some(("0x41", "0xd0c" | "0xd40" | "0xd49" | "0xd4f") | ("0x46", "0x001")) => {
                Some(Self::Arm)
            }
            _ => field("cpu")?.starts_with("POWER9").then_some(Self::Power9),
        }
    }
}
