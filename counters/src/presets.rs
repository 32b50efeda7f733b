//! PAPI's presets as sums of each CPU's own events. Those that all CPUs share are in `names.rs`.

use crate::Cpu::{self, *};

/// A weight, the event's name in libpfm4, and its raw code.
pub type Term = (u8, &'static str, u64);

/// What a preset means on some CPUs.
pub struct Preset {
    /// Such as `PAPI_L1_DCM`.
    pub name: &'static str,
    /// The events that add up to it.
    pub terms: &'static [Term],
    cpus: &'static [Cpu],
}

/// The presets of a CPU.
pub fn of(cpu: Cpu) -> impl Iterator<Item = &'static Preset> {
    PRESETS
        .iter()
        .filter(move |preset| preset.cpus.contains(&cpu))
}

const INTEL: &[Cpu] = &[Haswell, Broadwell, Skylake, IceLake, SapphireRapids];
const TO_SKYLAKE: &[Cpu] = &[Haswell, Broadwell, Skylake];
const FROM_SKYLAKE: &[Cpu] = &[Skylake, IceLake, SapphireRapids];
const ZEN: &[Cpu] = &[Zen2, Zen3, Zen4];

macro_rules! presets {
    ($($cpus:expr => { $($name:ident = $($weight:literal * $event:literal $code:literal),+;)+ })+) => {
        const PRESETS: &[Preset] = &[$($(Preset {
            name: concat!("PAPI_", stringify!($name)),
            terms: &[$(($weight, $event, $code)),+],
            cpus: $cpus,
        },)+)+];
    };
}

presets! {
    INTEL => {
        L1_DCM = 1 * "L1D:REPLACEMENT" 0x0151;
        L1_ICM = 1 * "L2_RQSTS:ALL_CODE_RD" 0xe424;
        L2_TCM = 1 * "LLC_REFERENCES" 0x4f2e;
        L3_TCA = 1 * "LLC_REFERENCES" 0x4f2e;
        L3_TCM = 1 * "LLC_MISSES" 0x412e;
    }
    TO_SKYLAKE => {
        LD_INS = 1 * "MEM_UOPS_RETIRED:ALL_LOADS" 0x81d0;
        SR_INS = 1 * "MEM_UOPS_RETIRED:ALL_STORES" 0x82d0;
        LST_INS = 1 * "MEM_UOPS_RETIRED:ALL_LOADS" 0x81d0, 1 * "MEM_UOPS_RETIRED:ALL_STORES" 0x82d0;
        TLB_DM = 1 * "DTLB_LOAD_MISSES:MISS_CAUSES_A_WALK" 0x0108,
            1 * "DTLB_STORE_MISSES:MISS_CAUSES_A_WALK" 0x0149;
        TLB_IM = 1 * "ITLB_MISSES:MISS_CAUSES_A_WALK" 0x0185;
        RES_STL = 1 * "RESOURCE_STALLS:ANY" 0x01a2;
    }
    &[IceLake, SapphireRapids] => {
        LD_INS = 1 * "MEM_INST_RETIRED:ALL_LOADS" 0x81d0;
        SR_INS = 1 * "MEM_INST_RETIRED:ALL_STORES" 0x82d0;
        LST_INS = 1 * "MEM_INST_RETIRED:ALL_LOADS" 0x81d0, 1 * "MEM_INST_RETIRED:ALL_STORES" 0x82d0;
    }
    &[Broadwell] => {
        DP_OPS = 1 * "FP_ARITH:SCALAR_DOUBLE" 0x01c7, 2 * "FP_ARITH:128B_PACKED_DOUBLE" 0x04c7,
            4 * "FP_ARITH:256B_PACKED_DOUBLE" 0x10c7;
        SP_OPS = 1 * "FP_ARITH:SCALAR_SINGLE" 0x02c7, 4 * "FP_ARITH:128B_PACKED_SINGLE" 0x08c7,
            8 * "FP_ARITH:256B_PACKED_SINGLE" 0x20c7;
    }
    FROM_SKYLAKE => {
        DP_OPS = 1 * "FP_ARITH:SCALAR_DOUBLE" 0x01c7, 2 * "FP_ARITH:128B_PACKED_DOUBLE" 0x04c7,
            4 * "FP_ARITH:256B_PACKED_DOUBLE" 0x10c7, 8 * "FP_ARITH:512B_PACKED_DOUBLE" 0x40c7;
        SP_OPS = 1 * "FP_ARITH:SCALAR_SINGLE" 0x02c7, 4 * "FP_ARITH:128B_PACKED_SINGLE" 0x08c7,
            8 * "FP_ARITH:256B_PACKED_SINGLE" 0x20c7, 16 * "FP_ARITH:512B_PACKED_SINGLE" 0x80c7;
    }
    ZEN => {
        L2_DCM = 1 * "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C" 0x0864;
        TLB_DM = 1 * "L1_DTLB_MISS:TLB_RELOAD_1G_L2_MISS:TLB_RELOAD_2M_L2_MISS:\
            TLB_RELOAD_COALESCED_PAGE_MISS:TLB_RELOAD_4K_L2_MISS:TLB_RELOAD_1G_L2_HIT:\
            TLB_RELOAD_2M_L2_HIT:TLB_RELOAD_COALESCED_PAGE_HIT:TLB_RELOAD_4K_L2_HIT" 0xff45;
    }
    &[Zen2, Zen3] => {
        FP_OPS = 1 * "RETIRED_SSE_AVX_FLOPS:ANY" 0x0f03;
    }
    &[Zen4] => {
        FP_OPS = 1 * "RETIRED_SSE_AVX_FLOPS:ANY" 0x1f03;
    }
    &[Zen3, Zen4] => {
        L1_DCA = 1 * "LS_DISPATCH:LD_ST_DISPATCH:STORE_DISPATCH:LD_DISPATCH" 0x0729;
        L1_DCM = 1 * "REQUESTS_TO_L2_GROUP1:RD_BLK_L:RD_BLK_X:LS_RD_BLK_C_S:CHANGE_TO_X" 0xe860;
    }
    &[Arm] => {
        L1_DCM = 1 * "L1D_CACHE_REFILL" 0x03;
        L1_ICM = 1 * "L1I_CACHE_REFILL" 0x01;
        L2_DCA = 1 * "L2D_CACHE" 0x16;
        TLB_DM = 1 * "L2D_TLB_REFILL" 0x2d;
        RES_STL = 1 * "STALL_BACKEND" 0x24;
        LD_INS = 1 * "LD_SPEC" 0x70;
        SR_INS = 1 * "ST_SPEC" 0x71;
    }
    &[Power9] => {
        L1_DCM = 1 * "PM_LD_MISS_L1_ALT" 0x400f0, 1 * "PM_ST_MISS_L1" 0x300f0;
        L1_DCA = 1 * "PM_LD_REF_L1" 0x100fc, 1 * "PM_ST_CMPL" 0x200f0;
        L1_ICM = 1 * "PM_L1_ICACHE_MISS" 0x200fd;
        L2_DCM = 1 * "PM_DATA_FROM_L2MISS" 0x200fe;
        FP_INS = 1 * "PM_FLOP_CMPL" 0x4505e;
        LD_INS = 1 * "PM_LD_REF_L1" 0x100fc;
        SR_INS = 1 * "PM_ST_FIN" 0x20016;
    }
}
