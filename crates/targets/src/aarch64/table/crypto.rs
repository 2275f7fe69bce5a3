//! Ciphers and hashes. Most rows update a state, which is an input tied to the result.

use super::*;

const QD: Field = Reg(Quadword, 0);
const QN: Field = Reg(Quadword, 5);

families! {
    after moves;

    Full(Size::B), [VD, VN] 2:
        V_AESE "aese" 0x4e28_4800, V_AESD "aesd" 0x4e28_5800,
        V_AESMC "aesmc" 0x4e28_6800, V_AESIMC "aesimc" 0x4e28_7800;

    Full(Size::S), [QD, FN, VM] 4:
        V_SHA1C "sha1c" 0x5e00_0000, V_SHA1P "sha1p" 0x5e00_1000, V_SHA1M "sha1m" 0x5e00_2000;
    Only(Size::S), [FD, FN] 2: V_SHA1H "sha1h" 0x5e28_0800;
    Full(Size::S), [QD, QN, VM] 4: V_SHA256H "sha256h" 0x5e00_4000, V_SHA256H2 "sha256h2" 0x5e00_5000;
    Full(Size::S), [VD, VN] 2: V_SHA1SU1 "sha1su1" 0x5e28_1800, V_SHA256SU0 "sha256su0" 0x5e28_2800;
    Full(Size::S), [VD, VN, VM] 2: V_SHA1SU0 "sha1su0" 0x5e00_3000, V_SHA256SU1 "sha256su1" 0x5e00_6000;

    Full(Size::D), [QD, QN, VM] 2: V_SHA512H "sha512h" 0xce60_8000, V_SHA512H2 "sha512h2" 0xce60_8400;
    Full(Size::D), [VD, VN] 2: V_SHA512SU0 "sha512su0" 0xcec0_8000;
    Full(Size::D), [VD, VN, VM] 2: V_SHA512SU1 "sha512su1" 0xce60_8800, V_RAX1 "rax1" 0xce60_8c00;
    Full(Size::B), [VD, VN, VM, VA] 2: V_EOR3 "eor3" 0xce00_0000, V_BCAX "bcax" 0xce20_0000;
    Full(Size::D), [VD, VN, VM, Rotation] 2: V_XAR "xar" 0xce80_0000;

    Full(Size::S), [VD, VN, VM, VA] 2: V_SM3SS1 "sm3ss1" 0xce40_0000;
    Full(Size::S), [VD, VN, RoundWord] 2:
        V_SM3TT1A "sm3tt1a" 0xce40_8000, V_SM3TT1B "sm3tt1b" 0xce40_8400,
        V_SM3TT2A "sm3tt2a" 0xce40_8800, V_SM3TT2B "sm3tt2b" 0xce40_8c00;
    Full(Size::S), [VD, VN, VM] 4:
        V_SM3PARTW1 "sm3partw1" 0xce60_c000, V_SM3PARTW2 "sm3partw2" 0xce60_c400, V_SM4EKEY "sm4ekey" 0xce60_c800;
    Full(Size::S), [VD, VN] 4: V_SM4E "sm4e" 0xcec0_8400;
}
