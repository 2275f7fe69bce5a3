//! The rows that move SSE registers and their lanes. Unless noted, each is (d=a, a, b), and one of 256 bits works on
//! each 16 bytes by itself.

use super::*;

table! {
    integer::END;

    /// `rm` (d, address) and `mr` (a, address) move one float. `rr` takes the low lane of `b`.
    MOVS: Forms = scalar_moves();
    /// (d, a), `rm` and `mr`: moves a whole vector; like the five after it. `A` is for an aligned address.
    MOVAPS: Forms = moves_of("movaps", 0, 0x0f28, 0x0f29, Vector);
    MOVUPS: Forms = moves_of("movups", 0, 0x0f10, 0x0f11, Vector);
    MOVAPD: Forms = moves_of("movapd", 0x66, 0x0f28, 0x0f29, Vector);
    MOVUPD: Forms = moves_of("movupd", 0x66, 0x0f10, 0x0f11, Vector);
    MOVDQA: Forms = moves_of("movdqa", 0x66, 0x0f6f, 0x0f7f, Vector);
    MOVDQU: Forms = moves_of("movdqu", 0xf3, 0x0f6f, 0x0f7f, Vector);
    /// (d, a): `movd` or `movq` from a general register. It clears the other lanes.
    MOV_TO_XMM: Opcode = row("mov", Transfer, 0x0f6e, &[Reg(0, Xmm), Rm(1, Sized)]).prefix(0x66).latency(2);
    MOV_FROM_XMM: Opcode = row("mov", Transfer, 0x0f7e, &[Rm(0, Sized), Reg(1, Xmm)]).prefix(0x66).latency(2);
    /// `rm` and `mr` move four bytes. The load clears the other lanes.
    MOVD: Forms = Family::EMPTY.rm(load("movd", 0x66, 0x0f6e, Xmm)).mr(store("movd", 0x66, 0x0f7e, Xmm));
    /// (d, a), `rm` and `mr`: the same for eight bytes.
    MOVQ: Forms = moves_of("movq", 0xf3, 0x0f7e, 0x0fd6, Xmm).mr(store("movq", 0x66, 0x0fd6, Xmm));
    /// `rm` (d=a, a, address) and `mr` (a, address) move the low eight bytes, or the high.
    MOVLP: Forms = half_moves("movlp", 0x0f12);
    MOVHP: Forms = half_moves("movhp", 0x0f16);
    /// (d, address), like the one after it.
    LDDQU: Opcode = load("lddqu", 0xf2, 0x0ff0, Vector);
    /// Bypasses the caches, like the three stores (a, address) after it. The address is aligned.
    MOVNTDQA: Opcode = load("movntdqa", 0x66, 0x0f382a, Vector);
    MOVNTDQ: Opcode = store("movntdq", 0x66, 0x0fe7, Vector);
    MOVNTPS: Opcode = store("movntps", 0, 0x0f2b, Vector);
    MOVNTPD: Opcode = store("movntpd", 0x66, 0x0f2b, Vector);

    /// (a, mask, address rdi): stores the bytes whose masks have their top bits set.
    MASKMOVDQU: Opcode = row("maskmovdqu", Fixed, 0x0ff7, &[Reg(0, Xmm), Rm(1, Xmm)]).prefix(0x66).updates();
    /// `rm` (d, mask, address) and `mr` (a, mask, address) touch only the lanes whose masks have their top bits set.
    /// The load clears the others. Like the three after it.
    MASKMOVPS: Forms = masked_moves("vmaskmovps", 0x2c);
    MASKMOVPD: Forms = masked_moves("vmaskmovpd", 0x2d);
    PMASKMOVD: Forms = masked_moves("vpmaskmovd", 0x8c);
    PMASKMOVQ: Forms = masked_moves("vpmaskmovq", 0x8c).all(Facts::empty(), Traits::VEX_W);
    /// (!d=a, !cleared=mask, a, mask, address), whose index is a vector; like the seven after it. The length is that
    /// of the longer of the result and the index.
    PGATHERDD: Opcode = gather("vpgatherdd", 0x90, Vector, Vector);
    PGATHERDQ: Opcode = gather("vpgatherdq", 0x90, Vector, Xmm).traits(Traits::VEX_W);
    PGATHERQD: Opcode = gather("vpgatherqd", 0x91, Xmm, Vector);
    PGATHERQQ: Opcode = gather("vpgatherqq", 0x91, Vector, Vector).traits(Traits::VEX_W);
    GATHERDPS: Opcode = gather("vgatherdps", 0x92, Vector, Vector);
    GATHERDPD: Opcode = gather("vgatherdpd", 0x92, Vector, Xmm).traits(Traits::VEX_W);
    GATHERQPS: Opcode = gather("vgatherqps", 0x93, Xmm, Vector);
    GATHERQPD: Opcode = gather("vgatherqpd", 0x93, Vector, Vector).traits(Traits::VEX_W);

    UNPCKLP: Forms = packed("unpcklp", 0x0f14, 1);
    UNPCKHP: Forms = packed("unpckhp", 0x0f15, 1);
    /// The low half from `a` and the high half from `b`, by the lane numbers in `imm`.
    SHUFP: Forms = row("shufp", Packed, 0x0fc6, &[Reg(0, Vector), Rm(2, Vector), Imm(Byte)]).or_vector();
    /// The low half of `a` and then that of `b`; and the high half of `b` and then that of `a`.
    MOVLHPS: Opcode = sse("movlhps", Fixed, 0x0f16, 1, Xmm);
    MOVHLPS: Opcode = sse("movhlps", Fixed, 0x0f12, 1, Xmm);
    PUNPCKLBW: Forms = lanes("punpcklbw", 0x60, 1);
    PUNPCKLWD: Forms = lanes("punpcklwd", 0x61, 1);
    PUNPCKLDQ: Forms = lanes("punpckldq", 0x62, 1);
    PUNPCKLQDQ: Forms = lanes("punpcklqdq", 0x6c, 1);
    PUNPCKHBW: Forms = lanes("punpckhbw", 0x68, 1);
    PUNPCKHWD: Forms = lanes("punpckhwd", 0x69, 1);
    PUNPCKHDQ: Forms = lanes("punpckhdq", 0x6a, 1);
    PUNPCKHQDQ: Forms = lanes("punpckhqdq", 0x6d, 1);
    PACKUSWB: Forms = lanes("packuswb", 0x67, 1);
    PACKSSWB: Forms = lanes("packsswb", 0x63, 1);
    PACKSSDW: Forms = lanes("packssdw", 0x6b, 1);
    PACKUSDW: Forms = later_lanes("packusdw", 0x2b, 1);
    /// Each byte of `b` gives the position of a byte of `a`, or zero if its top bit is set.
    PSHUFB: Forms = later_lanes("pshufb", 0x00, 1);
    /// The bytes of `b` from position `imm` on, and then those of `a`.
    PALIGNR: Forms = binary_with_byte("palignr", 0x0f, 1);
    /// (d=a, a): shifts by `imm` bytes.
    PSLLDQ: Opcode = constant_lane_shift("pslldq", 0x73, 7);
    PSRLDQ: Opcode = constant_lane_shift("psrldq", 0x73, 3);
    /// (d, a): four lanes by the numbers in `imm`; like the two after it.
    PSHUFD: Forms = permutation("pshufd", 0x66);
    PSHUFLW: Forms = permutation("pshuflw", 0xf2);
    PSHUFHW: Forms = permutation("pshufhw", 0xf3);
    /// (d, a): the even lanes twice, the odd lanes twice, and the even 64-bit lanes twice.
    MOVSLDUP: Forms = conversion("movsldup", 0xf3, 0x0f12, Vector, Vector).latency(1).or_vector();
    MOVSHDUP: Forms = conversion("movshdup", 0xf3, 0x0f16, Vector, Vector).latency(1).or_vector();
    MOVDDUP: Forms = conversion("movddup", 0xf2, 0x0f12, Vector, Vector).latency(1).or_memory();
    /// (d, a): the lanes by the numbers in `imm`; like the one after it.
    PERMILPS: Forms = avx("vpermilps", 0x0f3a04, &[Reg(0, Vector), Rm(1, Vector), Imm(Byte)]).or_vector();
    PERMILPD: Forms = avx("vpermilpd", 0x0f3a05, &[Reg(0, Vector), Rm(1, Vector), Imm(Byte)]).or_vector();
    /// (d, a, numbers), like the one after it, whose numbers are in bit 1.
    PERMILVARPS: Forms = avx("vpermilps", 0x0f380c, &[Reg(0, Vector), Third(1, Vector), Rm(2, Vector)]).or_vector();
    PERMILVARPD: Forms = avx("vpermilpd", 0x0f380d, &[Reg(0, Vector), Third(1, Vector), Rm(2, Vector)]).or_vector();

    /// Takes from `b` the lanes whose bits are set in `imm`; like the three after it.
    PBLENDW: Forms = binary_with_byte("pblendw", 0x0e, 1);
    BLENDPS: Forms = binary_with_byte("blendps", 0x0c, 1);
    BLENDPD: Forms = binary_with_byte("blendpd", 0x0d, 1);
    /// (d, a, b)
    PBLENDD: Forms = avx("vpblendd", 0x0f3a02, &[Reg(0, Vector), Third(1, Vector), Rm(2, Vector), Imm(Byte)]).or_vector();
    /// (d=a, a, mask xmm0, b): takes from `b` the lanes whose masks have their top bits set; like the two after it.
    /// They have no VEX forms, so a function with AVX wants the three after those.
    PBLENDVB: Forms = blend_by_xmm0("pblendvb", 0x10);
    BLENDVPS: Forms = blend_by_xmm0("blendvps", 0x14);
    BLENDVPD: Forms = blend_by_xmm0("blendvpd", 0x15);
    /// (d, a, mask, b), like the two after it.
    VPBLENDVB: Forms = blend_by_any("vpblendvb", 0x4c);
    VBLENDVPS: Forms = blend_by_any("vblendvps", 0x4a);
    VBLENDVPD: Forms = blend_by_any("vblendvpd", 0x4b);

    /// (d=a, a, integer), or `rm`: replaces the 16-bit lane `imm`.
    PINSRW: Forms = row("pinsrw", Fixed, 0x0fc4, &[Reg(0, Xmm), Rm(2, Exactly(W32)), Imm(Byte)]).prefix(0x66).or_memory();
    /// (integer, a): the 16-bit lane `imm`, extended with zeros.
    PEXTRW: Opcode = row("pextrw", Fixed, 0x0fc5, &[Reg(0, Exactly(W32)), Rm(1, Xmm), Imm(Byte)]).prefix(0x66).latency(3);
    /// (integer, a): the top bit of each lane.
    PMOVMSKB: Opcode = row("pmovmskb", Fixed, 0x0fd7, &[Reg(0, Exactly(W32)), Rm(1, Vector)]).prefix(0x66).latency(3);
    MOVMSKP: Opcode = row("movmskp", Packed, 0x0f50, &[Reg(0, Exactly(W32)), Rm(1, Vector)]).latency(3);
    /// (d=a, a, integer): replaces the lane `imm`. `PINSR` is for lanes of 32 and 64 bits.
    PINSRB: Forms = with_byte("pinsrb", Fixed, 0x20, Reg(0, Xmm), Rm(2, Exactly(W32))).or_memory();
    PINSR: Forms = with_byte("pinsr", Transfer, 0x22, Reg(0, Xmm), Rm(2, Sized)).or_memory();
    /// (integer, a): the lane `imm`. `PEXTR` is for lanes of 32 and 64 bits.
    PEXTRB: Opcode = with_byte("pextrb", Fixed, 0x14, Rm(0, Exactly(W32)), Reg(1, Xmm)).latency(3);
    PEXTR: Opcode = with_byte("pextr", Transfer, 0x16, Rm(0, Sized), Reg(1, Xmm)).latency(3);
    /// (a, address): stores the lane `imm`; like the two after it.
    PEXTRB_STORE: Opcode = with_byte("pextrb", Fixed, 0x14, Mem(1), Reg(0, Xmm)).stores();
    PEXTRW_STORE: Opcode = with_byte("pextrw", Fixed, 0x15, Mem(1), Reg(0, Xmm)).stores();
    PEXTR_STORE: Opcode = with_byte("pextr", Transfer, 0x16, Mem(1), Reg(0, Xmm)).stores();
    /// (integer, a), or `mr`: the 32-bit lane `imm`.
    EXTRACTPS: Forms = with_byte("extractps", Fixed, 0x17, Rm(0, Exactly(W32)), Reg(1, Xmm)).latency(3).or_store();
    /// From its top, `imm` has two bits for a lane of `b`, two for its new place, and four for the lanes to clear.
    /// `rm` reads one float whatever the first two say, so it is no form of `rr`.
    INSERTPS: Forms = (with_byte("insertps", Fixed, 0x21, Reg(0, Xmm), Rm(2, Xmm)).family())
        .rm(with_byte("insertps", Fixed, 0x21, Reg(0, Xmm), Mem(2)).loads());

    // The rest work across the halves of a register.
    /// (d, a): extends the low lanes, and reads no more memory than those; like the eleven after it.
    PMOVSXBW: Forms = lane_extension("pmovsxbw", 0x20);
    PMOVSXBD: Forms = lane_extension("pmovsxbd", 0x21);
    PMOVSXBQ: Forms = lane_extension("pmovsxbq", 0x22);
    PMOVSXWD: Forms = lane_extension("pmovsxwd", 0x23);
    PMOVSXWQ: Forms = lane_extension("pmovsxwq", 0x24);
    PMOVSXDQ: Forms = lane_extension("pmovsxdq", 0x25);
    PMOVZXBW: Forms = lane_extension("pmovzxbw", 0x30);
    PMOVZXBD: Forms = lane_extension("pmovzxbd", 0x31);
    PMOVZXBQ: Forms = lane_extension("pmovzxbq", 0x32);
    PMOVZXWD: Forms = lane_extension("pmovzxwd", 0x33);
    PMOVZXWQ: Forms = lane_extension("pmovzxwq", 0x34);
    PMOVZXDQ: Forms = lane_extension("pmovzxdq", 0x35);
    /// (d, a): the first lane in every lane; like the five after it. From a register they need AVX2.
    PBROADCASTB: Forms = broadcast("vpbroadcastb", 0x78, Vector);
    PBROADCASTW: Forms = broadcast("vpbroadcastw", 0x79, Vector);
    PBROADCASTD: Forms = broadcast("vpbroadcastd", 0x58, Vector);
    PBROADCASTQ: Forms = broadcast("vpbroadcastq", 0x59, Vector);
    BROADCASTSS: Forms = broadcast("vbroadcastss", 0x18, Vector);
    BROADCASTSD: Forms = broadcast("vbroadcastsd", 0x19, Ymm);
    /// (d, address): 16 bytes in both halves; like the one after it.
    BROADCASTF128: Opcode = avx("vbroadcastf128", 0x0f381a, &[Reg(0, Ymm), Mem(1)]).loads();
    BROADCASTI128: Opcode = avx("vbroadcasti128", 0x0f385a, &[Reg(0, Ymm), Mem(1)]).loads();
    /// (d, a, b): `a` with `b` as its half `imm`; like the one after it.
    INSERTF128: Forms = across("vinsertf128", 0x0f3a18, &[Reg(0, Ymm), Third(1, Ymm), Rm(2, Xmm), Imm(Byte)]).or_vector();
    INSERTI128: Forms = across("vinserti128", 0x0f3a38, &[Reg(0, Ymm), Third(1, Ymm), Rm(2, Xmm), Imm(Byte)]).or_vector();
    /// (d, a), or `mr`: the half `imm`; like the one after it.
    EXTRACTF128: Forms = across("vextractf128", 0x0f3a19, &[Rm(0, Xmm), Reg(1, Ymm), Imm(Byte)]).or_store();
    EXTRACTI128: Forms = across("vextracti128", 0x0f3a39, &[Rm(0, Xmm), Reg(1, Ymm), Imm(Byte)]).or_store();
    /// (d, a, b): each nibble of `imm` numbers one of the four halves, or is 8 for zero; like the one after it.
    PERM2F128: Forms = across("vperm2f128", 0x0f3a06, &[Reg(0, Ymm), Third(1, Ymm), Rm(2, Ymm), Imm(Byte)]).or_vector();
    PERM2I128: Forms = across("vperm2i128", 0x0f3a46, &[Reg(0, Ymm), Third(1, Ymm), Rm(2, Ymm), Imm(Byte)]).or_vector();
    /// (d, a): four lanes by the numbers in `imm`; like the one after it.
    PERMQ: Forms = across("vpermq", 0x0f3a00, &[Reg(0, Ymm), Rm(1, Ymm), Imm(Byte)]).traits(Traits::VEX_W).or_vector();
    PERMPD: Forms = across("vpermpd", 0x0f3a01, &[Reg(0, Ymm), Rm(1, Ymm), Imm(Byte)]).traits(Traits::VEX_W).or_vector();
    /// (d, numbers, a), like the one after it.
    PERMD: Forms = across("vpermd", 0x0f3836, &[Reg(0, Ymm), Third(1, Ymm), Rm(2, Ymm)]).or_vector();
    PERMPS: Forms = across("vpermps", 0x0f3816, &[Reg(0, Ymm), Third(1, Ymm), Rm(2, Ymm)]).or_vector();
}
