//! The rows that compute with lanes of integers. Unless noted, each is (d=a, a, b).

use super::*;

table! {
    float::END;

    PADDB: Forms = lanes("paddb", 0xfc, 1).commutes();
    PADDW: Forms = lanes("paddw", 0xfd, 1).commutes();
    PADDD: Forms = lanes("paddd", 0xfe, 1).commutes();
    PADDQ: Forms = lanes("paddq", 0xd4, 1).commutes();
    PSUBB: Forms = lanes("psubb", 0xf8, 1);
    PSUBW: Forms = lanes("psubw", 0xf9, 1);
    PSUBD: Forms = lanes("psubd", 0xfa, 1);
    PSUBQ: Forms = lanes("psubq", 0xfb, 1);
    PADDSB: Forms = lanes("paddsb", 0xec, 1).commutes();
    PADDSW: Forms = lanes("paddsw", 0xed, 1).commutes();
    PADDUSB: Forms = lanes("paddusb", 0xdc, 1).commutes();
    PADDUSW: Forms = lanes("paddusw", 0xdd, 1).commutes();
    PSUBSB: Forms = lanes("psubsb", 0xe8, 1);
    PSUBSW: Forms = lanes("psubsw", 0xe9, 1);
    PSUBUSB: Forms = lanes("psubusb", 0xd8, 1);
    PSUBUSW: Forms = lanes("psubusw", 0xd9, 1);
    PMULLW: Forms = lanes("pmullw", 0xd5, 5).commutes();
    PMULHW: Forms = lanes("pmulhw", 0xe5, 5).commutes();
    PMULHUW: Forms = lanes("pmulhuw", 0xe4, 5).commutes();
    /// The whole products of the low halves of the 64-bit lanes.
    PMULUDQ: Forms = lanes("pmuludq", 0xf4, 5).commutes();
    /// The sums of the signed products of neighbouring 16-bit lanes.
    PMADDWD: Forms = lanes("pmaddwd", 0xf5, 5).commutes();
    PAVGB: Forms = lanes("pavgb", 0xe0, 1).commutes();
    PAVGW: Forms = lanes("pavgw", 0xe3, 1).commutes();
    /// The sum of the distances between the bytes of each 64-bit lane.
    PSADBW: Forms = lanes("psadbw", 0xf6, 3).commutes();
    PMINUB: Forms = lanes("pminub", 0xda, 1).commutes();
    PMAXUB: Forms = lanes("pmaxub", 0xde, 1).commutes();
    PMINSW: Forms = lanes("pminsw", 0xea, 1).commutes();
    PMAXSW: Forms = lanes("pmaxsw", 0xee, 1).commutes();
    PAND: Forms = lanes("pand", 0xdb, 1).commutes();
    PANDN: Forms = lanes("pandn", 0xdf, 1);
    POR: Forms = lanes("por", 0xeb, 1).commutes();
    PXOR: Forms = lanes("pxor", 0xef, 1).commutes();
    PCMPEQB: Forms = lanes("pcmpeqb", 0x74, 1).commutes();
    PCMPEQW: Forms = lanes("pcmpeqw", 0x75, 1).commutes();
    PCMPEQD: Forms = lanes("pcmpeqd", 0x76, 1).commutes();
    PCMPGTB: Forms = lanes("pcmpgtb", 0x64, 1);
    PCMPGTW: Forms = lanes("pcmpgtw", 0x65, 1);
    PCMPGTD: Forms = lanes("pcmpgtd", 0x66, 1);
    /// Every lane by the low 64 bits of `b`, or by `imm`; like the seven after it.
    PSLLW: Forms = lane_shift("psllw", 0xf1, 6);
    PSLLD: Forms = lane_shift("pslld", 0xf2, 6);
    PSLLQ: Forms = lane_shift("psllq", 0xf3, 6);
    PSRLW: Forms = lane_shift("psrlw", 0xd1, 2);
    PSRLD: Forms = lane_shift("psrld", 0xd2, 2);
    PSRLQ: Forms = lane_shift("psrlq", 0xd3, 2);
    PSRAW: Forms = lane_shift("psraw", 0xe1, 4);
    PSRAD: Forms = lane_shift("psrad", 0xe2, 4);

    // Beyond the baseline.
    PMULLD: Forms = later_lanes("pmulld", 0x40, 10).commutes();
    PMINSB: Forms = later_lanes("pminsb", 0x38, 1).commutes();
    PMINSD: Forms = later_lanes("pminsd", 0x39, 1).commutes();
    PMINUW: Forms = later_lanes("pminuw", 0x3a, 1).commutes();
    PMINUD: Forms = later_lanes("pminud", 0x3b, 1).commutes();
    PMAXSB: Forms = later_lanes("pmaxsb", 0x3c, 1).commutes();
    PMAXSD: Forms = later_lanes("pmaxsd", 0x3d, 1).commutes();
    PMAXUW: Forms = later_lanes("pmaxuw", 0x3e, 1).commutes();
    PMAXUD: Forms = later_lanes("pmaxud", 0x3f, 1).commutes();
    PCMPEQQ: Forms = later_lanes("pcmpeqq", 0x29, 1).commutes();
    PCMPGTQ: Forms = later_lanes("pcmpgtq", 0x37, 3);
    PMULDQ: Forms = later_lanes("pmuldq", 0x28, 5).commutes();
    PMULHRSW: Forms = later_lanes("pmulhrsw", 0xb, 5).commutes();
    /// The saturated sums of neighbouring products of the unsigned bytes of `a` and the signed ones of `b`.
    PMADDUBSW: Forms = later_lanes("pmaddubsw", 0x4, 5);
    /// In each 16 bytes, the sums of neighbours in `a` and then those in `b`; like the five after it.
    PHADDW: Forms = later_lanes("phaddw", 0x1, 3);
    PHADDD: Forms = later_lanes("phaddd", 0x2, 3);
    PHADDSW: Forms = later_lanes("phaddsw", 0x3, 3);
    PHSUBW: Forms = later_lanes("phsubw", 0x5, 3);
    PHSUBD: Forms = later_lanes("phsubd", 0x6, 3);
    PHSUBSW: Forms = later_lanes("phsubsw", 0x7, 3);
    /// `a` times the sign of `b`; like the two after it.
    PSIGNB: Forms = later_lanes("psignb", 0x8, 1);
    PSIGNW: Forms = later_lanes("psignw", 0x9, 1);
    PSIGND: Forms = later_lanes("psignd", 0xa, 1);
    MPSADBW: Forms = binary_with_byte("mpsadbw", 0x42, 4);
    /// (d, a), like the three after it.
    PABSB: Forms = later_unary("pabsb", 0x1c, Vector);
    PABSW: Forms = later_unary("pabsw", 0x1d, Vector);
    PABSD: Forms = later_unary("pabsd", 0x1e, Vector);
    PHMINPOSUW: Forms = later_unary("phminposuw", 0x41, Xmm);
    /// (d, a, counts): shifts each lane by its own count; like the four after it.
    PSLLVD: Forms = lane_shifts("vpsllvd", 0x47);
    PSLLVQ: Forms = lane_shifts("vpsllvq", 0x47).all(Facts::empty(), Traits::VEX_W);
    PSRLVD: Forms = lane_shifts("vpsrlvd", 0x45);
    PSRLVQ: Forms = lane_shifts("vpsrlvq", 0x45).all(Facts::empty(), Traits::VEX_W);
    PSRAVD: Forms = lane_shifts("vpsravd", 0x46);
    /// (d=a, a, b, c): adds to each lane of `a` the products of the narrower lanes there; like the five after it.
    PDPBUSD: Forms = accumulation("{vex} vpdpbusd", 0x50).or_vector();
    PDPBUSDS: Forms = accumulation("{vex} vpdpbusds", 0x51).or_vector();
    PDPWSSD: Forms = accumulation("{vex} vpdpwssd", 0x52).or_vector();
    PDPWSSDS: Forms = accumulation("{vex} vpdpwssds", 0x53).or_vector();
    PMADD52LUQ: Forms = accumulation("{vex} vpmadd52luq", 0xb4).traits(Traits::VEX_W).or_vector();
    PMADD52HUQ: Forms = accumulation("{vex} vpmadd52huq", 0xb5).traits(Traits::VEX_W).or_vector();

    /// (a, b): sets the zero flag if `a & b` is zero, and the carry flag if `!a & b` is.
    PTEST: Forms = bit_comparison("ptest", 0x17);
    /// `PTEST` of the lanes' top bits; like the one after it.
    VTESTPS: Forms = bit_comparison("vtestps", 0x0e).all(SETS_FLAGS, Traits::VEX);
    VTESTPD: Forms = bit_comparison("vtestpd", 0x0f).all(SETS_FLAGS, Traits::VEX);
    /// (index rcx, a, b): compares strings that end with a zero, as `imm` says.
    PCMPISTRI: Forms = string_comparison("pcmpistri", 0x63, 2);
    /// (mask xmm0, a, b)
    PCMPISTRM: Forms = string_comparison("pcmpistrm", 0x62, 2);
    /// (index rcx, a, its length rax, the other's rdx, b)
    PCMPESTRI: Forms = string_comparison("pcmpestri", 0x61, 4);
    /// (mask xmm0, a, its length rax, the other's rdx, b)
    PCMPESTRM: Forms = string_comparison("pcmpestrm", 0x60, 4);

    // Ciphers, hashes and finite fields.
    AESENC: Forms = later_lanes("aesenc", 0xdc, 4);
    AESENCLAST: Forms = later_lanes("aesenclast", 0xdd, 4);
    AESDEC: Forms = later_lanes("aesdec", 0xde, 4);
    AESDECLAST: Forms = later_lanes("aesdeclast", 0xdf, 4);
    /// (d, a), like the one after it.
    AESIMC: Forms = later_unary("aesimc", 0xdb, Xmm);
    AESKEYGENASSIST: Forms = with_byte("aeskeygenassist", Fixed, 0xdf, Reg(0, Xmm), Rm(1, Xmm)).latency(7).or_vector();
    /// The carry-less product of the halves that bits 0 and 4 of `imm` choose.
    PCLMULQDQ: Forms = binary_with_byte("pclmulqdq", 0x44, 6);
    GF2P8MULB: Forms = later_lanes("gf2p8mulb", 0xcf, 3).commutes();
    GF2P8AFFINEQB: Forms = binary_with_byte("gf2p8affineqb", 0xce, 3).all(Facts::empty(), Traits::VEX_W);
    GF2P8AFFINEINVQB: Forms = binary_with_byte("gf2p8affineinvqb", 0xcf, 3).all(Facts::empty(), Traits::VEX_W);
    SHA1RNDS4: Forms = hashing("sha1rnds4", 0x0f3acc, &[Reg(0, Xmm), Rm(2, Xmm), Imm(Byte)]);
    SHA1NEXTE: Forms = hashing("sha1nexte", 0x0f38c8, &[Reg(0, Xmm), Rm(2, Xmm)]);
    SHA1MSG1: Forms = hashing("sha1msg1", 0x0f38c9, &[Reg(0, Xmm), Rm(2, Xmm)]);
    SHA1MSG2: Forms = hashing("sha1msg2", 0x0f38ca, &[Reg(0, Xmm), Rm(2, Xmm)]);
    SHA256MSG1: Forms = hashing("sha256msg1", 0x0f38cc, &[Reg(0, Xmm), Rm(2, Xmm)]);
    SHA256MSG2: Forms = hashing("sha256msg2", 0x0f38cd, &[Reg(0, Xmm), Rm(2, Xmm)]);
    /// (d=a, a, keys xmm0, b)
    SHA256RNDS2: Forms = hashing("sha256rnds2", 0x0f38cb, &[Reg(0, Xmm), Rm(3, Xmm), Named("xmm0")]);
}
