//! The one table of x86's intrinsics. The IR, the reader of LLVM and the selector each take their columns from it.

/// Gives the table to the macro `$then`. A row has these columns:
///
/// 1. The name.
/// 2. The letters of the results, and those of the operands, which are in the order of the instruction's. See
///    [`Shape`](crate::intrinsic::x86::Shape).
/// 3. Its [`Reach`](crate::Reach).
/// 4. The extensions that its narrow size needs, and those of the wide one; `_` if it lacks the size.
/// 5. The selector's recipe, which names rows of the instruction table.
/// 6. LLVM's names without `llvm.x86.`: of the narrow size, of the wide one, and of 512 bits, which is the wide one on
///    each half. `-` stands for none. Then, if LLVM has another order, the position of each operand among its arguments.
#[macro_export]
macro_rules! x86_intrinsics {
    ($then:ident) => {
        $then! {
            // Floats. Those that round as `ldmxcsr` has said read the state of the processor.
            "minss" "s" "ss" Pure [] _ of(MINS), "sse.min.ss";
            "minsd" "l" "ll" Pure [] _ of(MINS), "sse2.min.sd";
            "minps" "s" "ss" Pure [] [AVX] of(MINP), "sse.min.ps avx.min.ps.256 avx512.min.ps.512";
            "minpd" "l" "ll" Pure [] [AVX] of(MINP), "sse2.min.pd avx.min.pd.256 avx512.min.pd.512";
            "maxss" "s" "ss" Pure [] _ of(MAXS), "sse.max.ss";
            "maxsd" "l" "ll" Pure [] _ of(MAXS), "sse2.max.sd";
            "maxps" "s" "ss" Pure [] [AVX] of(MAXP), "sse.max.ps avx.max.ps.256 avx512.max.ps.512";
            "maxpd" "l" "ll" Pure [] [AVX] of(MAXP), "sse2.max.pd avx.max.pd.256 avx512.max.pd.512";
            "cmpss" "s" "ss?" Pure [] _ of(CMPS), "sse.cmp.ss";
            "cmpsd" "l" "ll?" Pure [] _ of(CMPS), "sse2.cmp.sd";
            "cmpps" "s" "ss?" Pure [] [AVX] of(CMPP), "sse.cmp.ps avx.cmp.ps.256";
            "cmppd" "l" "ll?" Pure [] [AVX] of(CMPP), "sse2.cmp.pd avx.cmp.pd.256";
            "rcpss" "s" "ss" Pure [] _ of(RCPSS), "sse.rcp.ss" 0 0;
            "rcpps" "s" "s" Pure [] [AVX] of(RCPPS), "sse.rcp.ps avx.rcp.ps.256";
            "rsqrtss" "s" "ss" Pure [] _ of(RSQRTSS), "sse.rsqrt.ss" 0 0;
            "rsqrtps" "s" "s" Pure [] [AVX] of(RSQRTPS), "sse.rsqrt.ps avx.rsqrt.ps.256";
            "addsubps" "s" "ss" Pure [SSE3] [AVX] of(ADDSUBPS), "sse3.addsub.ps avx.addsub.ps.256";
            "addsubpd" "l" "ll" Pure [SSE3] [AVX] of(ADDSUBPD), "sse3.addsub.pd avx.addsub.pd.256";
            "haddps" "s" "ss" Pure [SSE3] [AVX] of(HADDPS), "sse3.hadd.ps avx.hadd.ps.256";
            "haddpd" "l" "ll" Pure [SSE3] [AVX] of(HADDPD), "sse3.hadd.pd avx.hadd.pd.256";
            "hsubps" "s" "ss" Pure [SSE3] [AVX] of(HSUBPS), "sse3.hsub.ps avx.hsub.ps.256";
            "hsubpd" "l" "ll" Pure [SSE3] [AVX] of(HSUBPD), "sse3.hsub.pd avx.hsub.pd.256";
            "fmaddsubps" "s" "sss" Pure [FMA] [FMA] of(FMADDSUB213P),
                "fma.vfmaddsub.ps fma.vfmaddsub.ps.256 avx512.vfmaddsub.ps.512";
            "fmaddsubpd" "l" "lll" Pure [FMA] [FMA] of(FMADDSUB213P),
                "fma.vfmaddsub.pd fma.vfmaddsub.pd.256 avx512.vfmaddsub.pd.512";
            "dpps" "s" "ss#" Pure [SSE4_1] [AVX] of(DPPS), "sse41.dpps avx.dp.ps.256";
            "dppd" "l" "ll#" Pure [SSE4_1] _ of(DPPD), "sse41.dppd";
            "roundps" "s" "s#" ReadsAnything [SSE4_1] [AVX] of(ROUNDPS), "sse41.round.ps avx.round.ps.256";
            "roundpd" "l" "l#" ReadsAnything [SSE4_1] [AVX] of(ROUNDPD), "sse41.round.pd avx.round.pd.256";
            "roundss" "s" "ss#" ReadsAnything [SSE4_1] _ of(ROUNDSS_LANE), "sse41.round.ss";
            "roundsd" "l" "ll#" ReadsAnything [SSE4_1] _ of(ROUNDSD_LANE), "sse41.round.sd";
            "cvtss2si" "n" "S" ReadsAnything [] [] of(CVTSS2SI), "sse.cvtss2si sse.cvtss2si64";
            "cvtsd2si" "n" "L" ReadsAnything [] [] of(CVTSD2SI), "sse2.cvtsd2si sse2.cvtsd2si64";
            "cvtps2dq" "d" "s" ReadsAnything [] [AVX] of(CVTPS2DQ), "sse2.cvtps2dq avx.cvt.ps2dq.256";
            "cvtpd2dq" "D" "l" ReadsAnything [] [AVX] of(CVTPD2DQ), "sse2.cvtpd2dq avx.cvt.pd2dq.256";
            "cvttss2si" "n" "S" Pure [] [] of(CVTTSS2SI), "sse.cvttss2si sse.cvttss2si64";
            "cvttsd2si" "n" "L" Pure [] [] of(CVTTSD2SI), "sse2.cvttsd2si sse2.cvttsd2si64";
            "cvttps2dq" "d" "s" Pure [] [AVX] of(CVTTPS2DQ), "sse2.cvttps2dq avx.cvtt.ps2dq.256";
            "cvttpd2dq" "D" "l" Pure [] [AVX] of(CVTTPD2DQ), "sse2.cvttpd2dq avx.cvtt.pd2dq.256";
            "cvtpd2ps" "S" "l" ReadsAnything [] [AVX] of(CVTPD2PS), "sse2.cvtpd2ps avx.cvt.pd2.ps.256";
            "cvtsd2ss" "s" "sl" ReadsAnything [] _ of(CVTSD2SS_LANE), "sse2.cvtsd2ss";
            "cvtps2ph" "W" "s#" ReadsAnything [F16C] [F16C] of(CVTPS2PH), "vcvtps2ph.128 vcvtps2ph.256";

            // Lanes of integers.
            "pmaddwd" "d" "ww" Pure [] [AVX2] of(PMADDWD), "sse2.pmadd.wd avx2.pmadd.wd avx512.pmaddw.d.512";
            "pmaddubsw" "w" "bb" Pure [SSSE3] [AVX2] of(PMADDUBSW),
                "ssse3.pmadd.ub.sw.128 avx2.pmadd.ub.sw avx512.pmaddubs.w.512";
            "pmulhrsw" "w" "ww" Pure [SSSE3] [AVX2] of(PMULHRSW),
                "ssse3.pmul.hr.sw.128 avx2.pmul.hr.sw avx512.pmul.hr.sw.512";
            "pavgb" "b" "bb" Pure [] [AVX2] of(PAVGB), "sse2.pavg.b avx2.pavg.b avx512.pavg.b.512";
            "pavgw" "w" "ww" Pure [] [AVX2] of(PAVGW), "sse2.pavg.w avx2.pavg.w avx512.pavg.w.512";
            "psadbw" "q" "bb" Pure [] [AVX2] of(PSADBW), "sse2.psad.bw avx2.psad.bw avx512.psad.bw.512";
            "mpsadbw" "w" "bb#" Pure [SSE4_1] [AVX2] of(MPSADBW), "sse41.mpsadbw avx2.mpsadbw";
            "phminposuw" "w" "w" Pure [SSE4_1] _ of(PHMINPOSUW), "sse41.phminposuw";
            "phaddw" "w" "ww" Pure [SSSE3] [AVX2] of(PHADDW), "ssse3.phadd.w.128 avx2.phadd.w";
            "phaddd" "d" "dd" Pure [SSSE3] [AVX2] of(PHADDD), "ssse3.phadd.d.128 avx2.phadd.d";
            "phaddsw" "w" "ww" Pure [SSSE3] [AVX2] of(PHADDSW), "ssse3.phadd.sw.128 avx2.phadd.sw";
            "phsubw" "w" "ww" Pure [SSSE3] [AVX2] of(PHSUBW), "ssse3.phsub.w.128 avx2.phsub.w";
            "phsubd" "d" "dd" Pure [SSSE3] [AVX2] of(PHSUBD), "ssse3.phsub.d.128 avx2.phsub.d";
            "phsubsw" "w" "ww" Pure [SSSE3] [AVX2] of(PHSUBSW), "ssse3.phsub.sw.128 avx2.phsub.sw";
            "psignb" "b" "bb" Pure [SSSE3] [AVX2] of(PSIGNB), "ssse3.psign.b.128 avx2.psign.b";
            "psignw" "w" "ww" Pure [SSSE3] [AVX2] of(PSIGNW), "ssse3.psign.w.128 avx2.psign.w";
            "psignd" "d" "dd" Pure [SSSE3] [AVX2] of(PSIGND), "ssse3.psign.d.128 avx2.psign.d";
            "pdpbusd" "d" "dbb" Pure [AVXVNNI] [AVXVNNI] of(PDPBUSD), "";
            "pdpbusds" "d" "dbb" Pure [AVXVNNI] [AVXVNNI] of(PDPBUSDS), "";
            "pdpwssd" "d" "dww" Pure [AVXVNNI] [AVXVNNI] of(PDPWSSD), "";
            "pdpwssds" "d" "dww" Pure [AVXVNNI] [AVXVNNI] of(PDPWSSDS), "";
            "pmadd52luq" "q" "qqq" Pure [AVXIFMA] [AVXIFMA] of(PMADD52LUQ), "";
            "pmadd52huq" "q" "qqq" Pure [AVXIFMA] [AVXIFMA] of(PMADD52HUQ), "";

            // Shifts: by the low 64 bits of a vector, by an integer, and each lane by its own count. Any count is defined.
            "psllw" "w" "wW" Pure [] [AVX2] of(PSLLW), "sse2.psll.w avx2.psll.w avx512.psll.w.512";
            "pslld" "d" "dD" Pure [] [AVX2] of(PSLLD), "sse2.psll.d avx2.psll.d avx512.psll.d.512";
            "psllq" "q" "qQ" Pure [] [AVX2] of(PSLLQ), "sse2.psll.q avx2.psll.q avx512.psll.q.512";
            "psrlw" "w" "wW" Pure [] [AVX2] of(PSRLW), "sse2.psrl.w avx2.psrl.w avx512.psrl.w.512";
            "psrld" "d" "dD" Pure [] [AVX2] of(PSRLD), "sse2.psrl.d avx2.psrl.d avx512.psrl.d.512";
            "psrlq" "q" "qQ" Pure [] [AVX2] of(PSRLQ), "sse2.psrl.q avx2.psrl.q avx512.psrl.q.512";
            "psraw" "w" "wW" Pure [] [AVX2] of(PSRAW), "sse2.psra.w avx2.psra.w avx512.psra.w.512";
            "psrad" "d" "dD" Pure [] [AVX2] of(PSRAD), "sse2.psra.d avx2.psra.d avx512.psra.d.512";
            "pslliw" "w" "w4" Pure [] [AVX2] of(PSLLW).shifts(), "sse2.pslli.w avx2.pslli.w avx512.pslli.w.512";
            "psllid" "d" "d4" Pure [] [AVX2] of(PSLLD).shifts(), "sse2.pslli.d avx2.pslli.d avx512.pslli.d.512";
            "pslliq" "q" "q4" Pure [] [AVX2] of(PSLLQ).shifts(), "sse2.pslli.q avx2.pslli.q avx512.pslli.q.512";
            "psrliw" "w" "w4" Pure [] [AVX2] of(PSRLW).shifts(), "sse2.psrli.w avx2.psrli.w avx512.psrli.w.512";
            "psrlid" "d" "d4" Pure [] [AVX2] of(PSRLD).shifts(), "sse2.psrli.d avx2.psrli.d avx512.psrli.d.512";
            "psrliq" "q" "q4" Pure [] [AVX2] of(PSRLQ).shifts(), "sse2.psrli.q avx2.psrli.q avx512.psrli.q.512";
            "psraiw" "w" "w4" Pure [] [AVX2] of(PSRAW).shifts(), "sse2.psrai.w avx2.psrai.w avx512.psrai.w.512";
            "psraid" "d" "d4" Pure [] [AVX2] of(PSRAD).shifts(), "sse2.psrai.d avx2.psrai.d avx512.psrai.d.512";
            "psllvd" "d" "dd" Pure [AVX2] [AVX2] of(PSLLVD), "avx2.psllv.d avx2.psllv.d.256 avx512.psllv.d.512";
            "psllvq" "q" "qq" Pure [AVX2] [AVX2] of(PSLLVQ), "avx2.psllv.q avx2.psllv.q.256 avx512.psllv.q.512";
            "psrlvd" "d" "dd" Pure [AVX2] [AVX2] of(PSRLVD), "avx2.psrlv.d avx2.psrlv.d.256 avx512.psrlv.d.512";
            "psrlvq" "q" "qq" Pure [AVX2] [AVX2] of(PSRLVQ), "avx2.psrlv.q avx2.psrlv.q.256 avx512.psrlv.q.512";
            "psravd" "d" "dd" Pure [AVX2] [AVX2] of(PSRAVD), "avx2.psrav.d avx2.psrav.d.256 avx512.psrav.d.512";

            // Moves of lanes.
            "packsswb" "b" "ww" Pure [] [AVX2] of(PACKSSWB), "sse2.packsswb.128 avx2.packsswb avx512.packsswb.512";
            "packuswb" "b" "ww" Pure [] [AVX2] of(PACKUSWB), "sse2.packuswb.128 avx2.packuswb avx512.packuswb.512";
            "packssdw" "w" "dd" Pure [] [AVX2] of(PACKSSDW), "sse2.packssdw.128 avx2.packssdw avx512.packssdw.512";
            "packusdw" "w" "dd" Pure [SSE4_1] [AVX2] of(PACKUSDW), "sse41.packusdw avx2.packusdw avx512.packusdw.512";
            "pshufb" "b" "bb" Pure [SSSE3] [AVX2] of(PSHUFB), "ssse3.pshuf.b.128 avx2.pshuf.b avx512.pshuf.b.512";
            "permilps" "s" "sd" Pure [AVX] [AVX] of(PERMILVARPS),
                "avx.vpermilvar.ps avx.vpermilvar.ps.256 avx512.vpermilvar.ps.512";
            "permilpd" "l" "lq" Pure [AVX] [AVX] of(PERMILVARPD),
                "avx.vpermilvar.pd avx.vpermilvar.pd.256 avx512.vpermilvar.pd.512";
            "permd" "d" "dd" Pure _ [AVX2] of(PERMD), "- avx2.permd" 1 0;
            "permps" "s" "ds" Pure _ [AVX2] of(PERMPS), "- avx2.permps" 1 0;
            "insertps" "s" "ss#" Pure [SSE4_1] _ of(INSERTPS), "sse41.insertps";
            "pblendvb" "b" "bbb" Pure [SSE4_1] [AVX2] of(PBLENDVB).fixes(&[ANY, ANY, XMM0]).with_avx(VPBLENDVB),
                "sse41.pblendvb avx2.pblendvb" 0 2 1;
            "blendvps" "s" "sss" Pure [SSE4_1] [AVX] of(BLENDVPS).fixes(&[ANY, ANY, XMM0]).with_avx(VBLENDVPS),
                "sse41.blendvps avx.blendv.ps.256" 0 2 1;
            "blendvpd" "l" "lll" Pure [SSE4_1] [AVX] of(BLENDVPD).fixes(&[ANY, ANY, XMM0]).with_avx(VBLENDVPD),
                "sse41.blendvpd avx.blendv.pd.256" 0 2 1;

            // Tests.
            "ptestz" "t" "qq" Pure [SSE4_1] [AVX] of(PTEST).tells(&[Equal]), "sse41.ptestz avx.ptestz.256";
            "testzps" "t" "ss" Pure [AVX] [AVX] of(VTESTPS).tells(&[Equal]), "avx.vtestz.ps avx.vtestz.ps.256";
            "testzpd" "t" "ll" Pure [AVX] [AVX] of(VTESTPD).tells(&[Equal]), "avx.vtestz.pd avx.vtestz.pd.256";
            "ptestc" "t" "qq" Pure [SSE4_1] [AVX] of(PTEST).tells(&[Below]), "sse41.ptestc avx.ptestc.256";
            "testcps" "t" "ss" Pure [AVX] [AVX] of(VTESTPS).tells(&[Below]), "avx.vtestc.ps avx.vtestc.ps.256";
            "testcpd" "t" "ll" Pure [AVX] [AVX] of(VTESTPD).tells(&[Below]), "avx.vtestc.pd avx.vtestc.pd.256";
            "ptestnzc" "t" "qq" Pure [SSE4_1] [AVX] of(PTEST).tells(&[Above]), "sse41.ptestnzc avx.ptestnzc.256";
            "testnzcps" "t" "ss" Pure [AVX] [AVX] of(VTESTPS).tells(&[Above]), "avx.vtestnzc.ps avx.vtestnzc.ps.256";
            "testnzcpd" "t" "ll" Pure [AVX] [AVX] of(VTESTPD).tells(&[Above]), "avx.vtestnzc.pd avx.vtestnzc.pd.256";
            "pcmpistri" "4ttttt" "bb#" Pure [SSE4_2] _ of(PCMPISTRI).fixes(&[RCX]).tells(STRING_FLAGS), "";
            "pcmpistrm" "b" "bb#" Pure [SSE4_2] _ of(PCMPISTRM).fixes(&[XMM0]), "sse42.pcmpistrm128";
            "pcmpestri" "4ttttt" "b44b#" Pure [SSE4_2] _ of(PCMPESTRI).fixes(&[RCX, ANY, RAX, RDX]).tells(STRING_FLAGS),
                "" 0 1 3 2 4;
            "pcmpestrm" "b" "b44b#" Pure [SSE4_2] _ of(PCMPESTRM).fixes(&[XMM0, ANY, RAX, RDX]),
                "sse42.pcmpestrm128" 0 1 3 2 4;

            // Ciphers, hashes and finite fields.
            "aesenc" "q" "qq" Pure [AES] [VAES] of(AESENC), "aesni.aesenc aesni.aesenc.256 aesni.aesenc.512";
            "aesenclast" "q" "qq" Pure [AES] [VAES] of(AESENCLAST),
                "aesni.aesenclast aesni.aesenclast.256 aesni.aesenclast.512";
            "aesdec" "q" "qq" Pure [AES] [VAES] of(AESDEC), "aesni.aesdec aesni.aesdec.256 aesni.aesdec.512";
            "aesdeclast" "q" "qq" Pure [AES] [VAES] of(AESDECLAST),
                "aesni.aesdeclast aesni.aesdeclast.256 aesni.aesdeclast.512";
            "aesimc" "q" "q" Pure [AES] _ of(AESIMC), "aesni.aesimc";
            "aeskeygenassist" "q" "q#" Pure [AES] _ of(AESKEYGENASSIST), "aesni.aeskeygenassist";
            "pclmulqdq" "q" "qq#" Pure [PCLMUL] [VPCLMULQDQ] of(PCLMULQDQ), "pclmulqdq pclmulqdq.256 pclmulqdq.512";
            "gf2p8mulb" "b" "bb" Pure [GFNI] [GFNI AVX] of(GF2P8MULB), "vgf2p8mulb.128 vgf2p8mulb.256 vgf2p8mulb.512";
            "gf2p8affineqb" "b" "bb#" Pure [GFNI] [GFNI AVX] of(GF2P8AFFINEQB),
                "vgf2p8affineqb.128 vgf2p8affineqb.256 vgf2p8affineqb.512";
            "gf2p8affineinvqb" "b" "bb#" Pure [GFNI] [GFNI AVX] of(GF2P8AFFINEINVQB),
                "vgf2p8affineinvqb.128 vgf2p8affineinvqb.256 vgf2p8affineinvqb.512";
            "sha1rnds4" "d" "dd#" Pure [SHA] _ of(SHA1RNDS4), "sha1rnds4";
            "sha1nexte" "d" "dd" Pure [SHA] _ of(SHA1NEXTE), "sha1nexte";
            "sha1msg1" "d" "dd" Pure [SHA] _ of(SHA1MSG1), "sha1msg1";
            "sha1msg2" "d" "dd" Pure [SHA] _ of(SHA1MSG2), "sha1msg2";
            "sha256msg1" "d" "dd" Pure [SHA] _ of(SHA256MSG1), "sha256msg1";
            "sha256msg2" "d" "dd" Pure [SHA] _ of(SHA256MSG2), "sha256msg2";
            "sha256rnds2" "d" "ddd" Pure [SHA] _ of(SHA256RNDS2).fixes(&[ANY, ANY, XMM0]), "sha256rnds2" 0 2 1;

            // General registers.
            "crc32b" "4" "41" Pure [CRC32] _ of(CRC32), "sse42.crc32.32.8";
            "crc32w" "4" "42" Pure [CRC32] _ of(CRC32), "sse42.crc32.32.16";
            "crc32" "n" "nn" Pure [CRC32] [CRC32] of(CRC32), "sse42.crc32.32.32 sse42.crc32.64.64";
            "bextr" "n" "nn" Pure [BMI] [BMI] of(BEXTR), "bmi.bextr.32 bmi.bextr.64";
            "bzhi" "n" "nn" Pure [BMI2] [BMI2] of(BZHI), "bmi.bzhi.32 bmi.bzhi.64";
            "pdep" "n" "nn" Pure [BMI2] [BMI2] of(PDEP), "bmi.pdep.32 bmi.pdep.64";
            "pext" "n" "nn" Pure [BMI2] [BMI2] of(PEXT), "bmi.pext.32 bmi.pext.64";
            "adc" "tn" "tnn" Pure [] [] of(ADC).carries(ADD).tells(&[Below]), "addcarry.32 addcarry.64";
            "sbb" "tn" "tnn" Pure [] [] of(SBB).carries(SUB).tells(&[Below]), "subborrow.32 subborrow.64";

            // Memory.
            "maskloadps" "s" "dp" ReadsArguments [AVX] [AVX] one(MASKMOVPS.rm),
                "avx.maskload.ps avx.maskload.ps.256" 1 0;
            "maskstoreps" "" "sdp" WritesArguments [AVX] [AVX] one(MASKMOVPS.mr),
                "avx.maskstore.ps avx.maskstore.ps.256" 2 1 0;
            "maskloadpd" "l" "qp" ReadsArguments [AVX] [AVX] one(MASKMOVPD.rm),
                "avx.maskload.pd avx.maskload.pd.256" 1 0;
            "maskstorepd" "" "lqp" WritesArguments [AVX] [AVX] one(MASKMOVPD.mr),
                "avx.maskstore.pd avx.maskstore.pd.256" 2 1 0;
            "maskloadd" "d" "dp" ReadsArguments [AVX2] [AVX2] one(PMASKMOVD.rm),
                "avx2.maskload.d avx2.maskload.d.256" 1 0;
            "maskstored" "" "ddp" WritesArguments [AVX2] [AVX2] one(PMASKMOVD.mr),
                "avx2.maskstore.d avx2.maskstore.d.256" 2 1 0;
            "maskloadq" "q" "qp" ReadsArguments [AVX2] [AVX2] one(PMASKMOVQ.rm),
                "avx2.maskload.q avx2.maskload.q.256" 1 0;
            "maskstoreq" "" "qqp" WritesArguments [AVX2] [AVX2] one(PMASKMOVQ.mr),
                "avx2.maskstore.q avx2.maskstore.q.256" 2 1 0;
            "maskmovdqu" "" "bbp" WritesArguments [] _ one(MASKMOVDQU).fixes(&[ANY, ANY, RDI]), "sse2.maskmov.dqu";
            "gatherdd" "d" "ddpd*" ReadsAnything [AVX2] [AVX2] one(PGATHERDD).gathers(),
                "avx2.gather.d.d avx2.gather.d.d.256" 0 3 1 2 4;
            "gatherdq" "q" "qqpD*" ReadsAnything [AVX2] [AVX2] one(PGATHERDQ).gathers(),
                "avx2.gather.d.q avx2.gather.d.q.256" 0 3 1 2 4;
            "gatherdps" "s" "sspd*" ReadsAnything [AVX2] [AVX2] one(GATHERDPS).gathers(),
                "avx2.gather.d.ps avx2.gather.d.ps.256" 0 3 1 2 4;
            "gatherdpd" "l" "llpD*" ReadsAnything [AVX2] [AVX2] one(GATHERDPD).gathers(),
                "avx2.gather.d.pd avx2.gather.d.pd.256" 0 3 1 2 4;
            "gatherqd" "D" "DDpq*" ReadsAnything [AVX2] [AVX2] one(PGATHERQD).gathers(),
                "avx2.gather.q.d avx2.gather.q.d.256" 0 3 1 2 4;
            "gatherqq" "q" "qqpq*" ReadsAnything [AVX2] [AVX2] one(PGATHERQQ).gathers(),
                "avx2.gather.q.q avx2.gather.q.q.256" 0 3 1 2 4;
            "gatherqps" "S" "SSpq*" ReadsAnything [AVX2] [AVX2] one(GATHERQPS).gathers(),
                "avx2.gather.q.ps avx2.gather.q.ps.256" 0 3 1 2 4;
            "gatherqpd" "l" "llpq*" ReadsAnything [AVX2] [AVX2] one(GATHERQPD).gathers(),
                "avx2.gather.q.pd avx2.gather.q.pd.256" 0 3 1 2 4;

            // The state of the processor.
            "sfence" "" "" Anything [] _ one(SFENCE), "sse.sfence";
            "lfence" "" "" Anything [] _ one(LFENCE), "sse2.lfence";
            "mfence" "" "" Anything [] _ one(MFENCE), "sse2.mfence";
            "pause" "" "" Anything [] _ one(PAUSE), "sse2.pause";
            "serialize" "" "" Anything [] _ one(SERIALIZE), "serialize";
            "emms" "" "" Anything [] _ one(EMMS), "mmx.emms";
            "vzeroupper" "" "" Anything [AVX] _ one(VZEROUPPER).clears_vectors(), "avx.vzeroupper";
            "vzeroall" "" "" Anything [AVX] _ one(VZEROALL).clears_vectors(), "avx.vzeroall";
            "ldmxcsr" "" "p" Anything [] _ one(LDMXCSR), "sse.ldmxcsr";
            "stmxcsr" "" "p" Anything [] _ one(STMXCSR), "sse.stmxcsr";
            "clflush" "" "p" Anything [] _ one(CLFLUSH), "sse2.clflush";
            "clflushopt" "" "p" Anything [] _ one(CLFLUSHOPT), "clflushopt";
            "clwb" "" "p" Anything [] _ one(CLWB), "clwb";
            "fxsave" "" "p" Anything [] _ one(FXSAVE), "fxsave";
            "fxsave64" "" "p" Anything [] _ one(FXSAVE64), "fxsave64";
            "fxrstor" "" "p" Anything [] _ one(FXRSTOR).clears_vectors(), "fxrstor";
            "fxrstor64" "" "p" Anything [] _ one(FXRSTOR64).clears_vectors(), "fxrstor64";
            "xsave" "" "44p" Anything [XSAVE] _ one(XSAVE).fixes(&[RDX, RAX]), "xsave" 1 2 0;
            "xsave64" "" "44p" Anything [XSAVE] _ one(XSAVE64).fixes(&[RDX, RAX]), "xsave64" 1 2 0;
            "xsaveopt" "" "44p" Anything [XSAVE] _ one(XSAVEOPT).fixes(&[RDX, RAX]), "xsaveopt" 1 2 0;
            "xsaveopt64" "" "44p" Anything [XSAVE] _ one(XSAVEOPT64).fixes(&[RDX, RAX]), "xsaveopt64" 1 2 0;
            "xsavec" "" "44p" Anything [XSAVE] _ one(XSAVEC).fixes(&[RDX, RAX]), "xsavec" 1 2 0;
            "xsavec64" "" "44p" Anything [XSAVE] _ one(XSAVEC64).fixes(&[RDX, RAX]), "xsavec64" 1 2 0;
            "xrstor" "" "44p" Anything [XSAVE] _ one(XRSTOR).fixes(&[RDX, RAX]).clears_vectors(), "xrstor" 1 2 0;
            "xrstor64" "" "44p" Anything [XSAVE] _ one(XRSTOR64).fixes(&[RDX, RAX]).clears_vectors(), "xrstor64" 1 2 0;
            "rdtsc" "44" "" Anything [] _ one(RDTSC).fixes(&[RAX, RDX]), "rdtsc";
            "rdtscp" "444" "" Anything [] _ one(RDTSCP).fixes(&[RAX, RDX, RCX]), "rdtscp";
            "rdpmc" "44" "4" Anything [] _ one(RDPMC).fixes(&[RAX, RDX, RCX]), "rdpmc";
            "xgetbv" "44" "4" Anything [] _ one(XGETBV).fixes(&[RAX, RDX, RCX]), "xgetbv";
            "xsetbv" "" "444" Anything [] _ one(XSETBV).fixes(&[RCX, RDX, RAX]), "xsetbv";
            "rdpid" "4" "" Anything [] _ one(RDPID), "rdpid";
            "rdrandw" "2t" "" Anything [RDRND] _ one(RDRAND).tells(&[Below]), "rdrand.16";
            "rdrand" "nt" "" Anything [RDRND] [RDRND] one(RDRAND).tells(&[Below]), "rdrand.32 rdrand.64";
            "rdseedw" "2t" "" Anything [RDSEED] _ one(RDSEED).tells(&[Below]), "rdseed.16";
            "rdseed" "nt" "" Anything [RDSEED] [RDSEED] one(RDSEED).tells(&[Below]), "rdseed.32 rdseed.64";
            "rdfsbase" "n" "" Anything [] [] one(RDFSBASE), "rdfsbase.32 rdfsbase.64";
            "rdgsbase" "n" "" Anything [] [] one(RDGSBASE), "rdgsbase.32 rdgsbase.64";
            "wrfsbase" "" "n" Anything [] [] one(WRFSBASE), "wrfsbase.32 wrfsbase.64";
            "wrgsbase" "" "n" Anything [] [] one(WRGSBASE), "wrgsbase.32 wrgsbase.64";
            "monitor" "" "p44" Anything [SSE3] _ one(MONITOR).fixes(&[RAX, RCX, RDX]), "sse3.monitor";
            "mwait" "" "44" Anything [SSE3] _ one(MWAIT).fixes(&[RCX, RAX]), "sse3.mwait";
        }
    };
}
