//! The rows that compute with floats in SSE registers. Unless noted, each is (d=a, a, b).

use super::*;

table! {
    system::END;

    ADDS: Forms = scalar("adds", 0x0f58, 4).commutes();
    MULS: Forms = scalar("muls", 0x0f59, 4).commutes();
    SUBS: Forms = scalar("subs", 0x0f5c, 4);
    DIVS: Forms = scalar("divs", 0x0f5e, 13);
    /// `a < b ? a : b`
    MINS: Forms = scalar("mins", 0x0f5d, 4);
    /// `a > b ? a : b`
    MAXS: Forms = scalar("maxs", 0x0f5f, 4);
    /// (d, a)
    SQRTS: Forms = row("sqrts", Scalar, 0x0f51, &[Reg(0, Xmm), Rm(1, Xmm)]).latency(18).traits(Traits::MERGES).or_memory();
    /// (d=a, a, b): a mask. `imm` is 0 for equal, 1 for less, 2 for less or equal, 3 for unordered; plus 4 to negate.
    /// With VEX it may be any of the 32 predicates.
    CMPS: Forms = row("cmps", Scalar, 0x0fc2, &[Reg(0, Xmm), Rm(2, Xmm), Imm(Byte)]).latency(4).or_memory();
    /// (a, b)
    UCOMIS: Forms = row("ucomis", Packed, 0x0f2e, &[Reg(0, Xmm), Rm(1, Xmm)]).latency(3).facts(SETS_FLAGS).or_memory();
    COMIS: Forms = row("comis", Packed, 0x0f2f, &[Reg(0, Xmm), Rm(1, Xmm)]).latency(3).facts(SETS_FLAGS).or_memory();
    /// (d, a), like the seven after it. The width is the integer's.
    CVTSI2SS: Forms = conversion("cvtsi2ss", 0xf3, 0x0f2a, Xmm, Sized).traits(Traits::MERGES).or_memory();
    CVTSI2SD: Forms = conversion("cvtsi2sd", 0xf2, 0x0f2a, Xmm, Sized).traits(Traits::MERGES).or_memory();
    CVTTSS2SI: Forms = conversion("cvttss2si", 0xf3, 0x0f2c, Sized, Xmm).or_memory();
    CVTTSD2SI: Forms = conversion("cvttsd2si", 0xf2, 0x0f2c, Sized, Xmm).or_memory();
    CVTSS2SD: Forms = conversion("cvtss2sd", 0xf3, 0x0f5a, Xmm, Xmm).traits(Traits::MERGES).or_memory();
    CVTSD2SS: Forms = conversion("cvtsd2ss", 0xf2, 0x0f5a, Xmm, Xmm).traits(Traits::MERGES).or_memory();
    CVTSS2SI: Forms = conversion("cvtss2si", 0xf3, 0x0f2d, Sized, Xmm).or_memory();
    CVTSD2SI: Forms = conversion("cvtsd2si", 0xf2, 0x0f2d, Sized, Xmm).or_memory();
    /// (d, a): rounds to an integer as `imm` says; like the one after it.
    ROUNDSS: Forms = rounding("roundss", 0x0a, Xmm).traits(Traits::MERGES).or_memory();
    ROUNDSD: Forms = rounding("roundsd", 0x0b, Xmm).traits(Traits::MERGES).or_memory();

    // The first lane comes from that of `b`, and the others are those of `a`.
    RCPSS: Forms = sse("rcpss", Fixed, 0x0f53, 4, Xmm).prefix(0xf3).or_memory();
    RSQRTSS: Forms = sse("rsqrtss", Fixed, 0x0f52, 4, Xmm).prefix(0xf3).or_memory();
    CVTSD2SS_LANE: Forms = sse("cvtsd2ss", Fixed, 0x0f5a, 5, Xmm).prefix(0xf2).or_memory();
    ROUNDSS_LANE: Forms = with_byte("roundss", Fixed, 0x0a, Reg(0, Xmm), Rm(2, Xmm)).latency(6).or_memory();
    ROUNDSD_LANE: Forms = with_byte("roundsd", Fixed, 0x0b, Reg(0, Xmm), Rm(2, Xmm)).latency(6).or_memory();

    ANDP: Forms = packed("andp", 0x0f54, 1).commutes();
    /// `!a & b`
    ANDNP: Forms = packed("andnp", 0x0f55, 1);
    ORP: Forms = packed("orp", 0x0f56, 1).commutes();
    XORP: Forms = packed("xorp", 0x0f57, 1).commutes();
    ADDP: Forms = packed("addp", 0x0f58, 4).commutes();
    MULP: Forms = packed("mulp", 0x0f59, 4).commutes();
    SUBP: Forms = packed("subp", 0x0f5c, 4);
    DIVP: Forms = packed("divp", 0x0f5e, 13);
    MINP: Forms = packed("minp", 0x0f5d, 4);
    MAXP: Forms = packed("maxp", 0x0f5f, 4);
    /// `imm` is as for `CMPS`.
    CMPP: Forms = row("cmpp", Packed, 0x0fc2, &[Reg(0, Vector), Rm(2, Vector), Imm(Byte)]).latency(4).or_vector();
    /// Subtracts in the even lanes and adds in the odd ones.
    ADDSUBPS: Forms = sse("addsubps", Fixed, 0x0fd0, 4, Vector).prefix(0xf2).or_vector();
    ADDSUBPD: Forms = lanes("addsubpd", 0xd0, 4);
    /// In each 16 bytes, the sums of neighbours in `a` and then those in `b`; like the three after it.
    HADDPS: Forms = sse("haddps", Fixed, 0x0f7c, 6, Vector).prefix(0xf2).or_vector();
    HADDPD: Forms = lanes("haddpd", 0x7c, 6);
    HSUBPS: Forms = sse("hsubps", Fixed, 0x0f7d, 6, Vector).prefix(0xf2).or_vector();
    HSUBPD: Forms = lanes("hsubpd", 0x7d, 6);
    /// The dot product of the lanes that `imm` chooses; like the one after it.
    DPPS: Forms = binary_with_byte("dpps", 0x40, 13);
    DPPD: Forms = with_byte("dppd", Fixed, 0x41, Reg(0, Xmm), Rm(2, Xmm)).latency(9).or_vector();

    // Each of these is (d, a).
    SQRTP: Forms = row("sqrtp", Packed, 0x0f51, &[Reg(0, Vector), Rm(1, Vector)]).latency(18).or_vector();
    RCPPS: Forms = conversion("rcpps", 0, 0x0f53, Vector, Vector).or_vector();
    RSQRTPS: Forms = conversion("rsqrtps", 0, 0x0f52, Vector, Vector).or_vector();
    ROUNDPS: Forms = rounding("roundps", 0x08, Vector).or_vector();
    ROUNDPD: Forms = rounding("roundpd", 0x09, Vector).or_vector();
    CVTDQ2PS: Forms = conversion("cvtdq2ps", 0, 0x0f5b, Vector, Vector).or_vector();
    CVTPS2DQ: Forms = conversion("cvtps2dq", 0x66, 0x0f5b, Vector, Vector).or_vector();
    CVTTPS2DQ: Forms = conversion("cvttps2dq", 0xf3, 0x0f5b, Vector, Vector).or_vector();
    /// The length is the result's, and the input has half as many bytes; like the two after it.
    CVTDQ2PD: Forms = conversion("cvtdq2pd", 0xf3, 0x0fe6, Vector, Xmm).or_memory();
    CVTPS2PD: Forms = conversion("cvtps2pd", 0, 0x0f5a, Vector, Xmm).or_memory();
    CVTPH2PS: Forms = avx("vcvtph2ps", 0x0f3813, &[Reg(0, Vector), Rm(1, Xmm)]).latency(5).or_memory();
    /// The length is the input's, and the result has half as many bytes and then zeros; like the three after it.
    CVTPD2PS: Forms = narrowing("cvtpd2ps", 0x66, 0x0f5a);
    CVTPD2DQ: Forms = narrowing("cvtpd2dq", 0xf2, 0x0fe6);
    CVTTPD2DQ: Forms = narrowing("cvttpd2dq", 0x66, 0x0fe6);
    /// Rounds as `imm` says. It also has the form `mr`.
    CVTPS2PH: Forms = avx("vcvtps2ph", 0x0f3a1d, &[Rm(0, Xmm), Reg(1, Vector), Imm(Byte)]).latency(5).or_store();

    // (d=a, a, b, c): `a * c + b` for 132, `a * b + c` for 213, and `b * c + a` for 231. `N` negates the product, and
    // `SUB` the addend.
    FMADD132S: Forms = fused("vfmadd132s", 0x99);
    FMSUB132S: Forms = fused("vfmsub132s", 0x9b);
    FNMADD132S: Forms = fused("vfnmadd132s", 0x9d);
    FNMSUB132S: Forms = fused("vfnmsub132s", 0x9f);
    FMADD213S: Forms = fused("vfmadd213s", 0xa9);
    FMSUB213S: Forms = fused("vfmsub213s", 0xab);
    FNMADD213S: Forms = fused("vfnmadd213s", 0xad);
    FNMSUB213S: Forms = fused("vfnmsub213s", 0xaf);
    FMADD231S: Forms = fused("vfmadd231s", 0xb9);
    FMSUB231S: Forms = fused("vfmsub231s", 0xbb);
    FNMADD231S: Forms = fused("vfnmadd231s", 0xbd);
    FNMSUB231S: Forms = fused("vfnmsub231s", 0xbf);
    FMADD132P: Forms = fused("vfmadd132p", 0x98);
    FMSUB132P: Forms = fused("vfmsub132p", 0x9a);
    FNMADD132P: Forms = fused("vfnmadd132p", 0x9c);
    FNMSUB132P: Forms = fused("vfnmsub132p", 0x9e);
    FMADD213P: Forms = fused("vfmadd213p", 0xa8);
    FMSUB213P: Forms = fused("vfmsub213p", 0xaa);
    FNMADD213P: Forms = fused("vfnmadd213p", 0xac);
    FNMSUB213P: Forms = fused("vfnmsub213p", 0xae);
    FMADD231P: Forms = fused("vfmadd231p", 0xb8);
    FMSUB231P: Forms = fused("vfmsub231p", 0xba);
    FNMADD231P: Forms = fused("vfnmadd231p", 0xbc);
    FNMSUB231P: Forms = fused("vfnmsub231p", 0xbe);
    // These subtract the addend in the even lanes and add it in the odd ones, or the other way round.
    FMADDSUB132P: Forms = fused("vfmaddsub132p", 0x96);
    FMSUBADD132P: Forms = fused("vfmsubadd132p", 0x97);
    FMADDSUB213P: Forms = fused("vfmaddsub213p", 0xa6);
    FMSUBADD213P: Forms = fused("vfmsubadd213p", 0xa7);
    FMADDSUB231P: Forms = fused("vfmaddsub231p", 0xb6);
    FMSUBADD231P: Forms = fused("vfmsubadd231p", 0xb7);
}
