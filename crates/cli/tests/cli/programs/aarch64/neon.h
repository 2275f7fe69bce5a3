// Functions in the style of arm_neon.h, for what no function of that header does alone.

#include <arm_acle.h>
#include <arm_fp16.h>
#include <arm_neon.h>

// arm_acle.h.

static inline uint32_t v_crc(uint32_t a, uint64_t b, uint32_t c) {
    return __crc32d(__crc32w(__crc32h(__crc32b(a, b), b >> 8), c), b) + __crc32b(a, c & 0x7f) + __crc32h(a, (uint8_t)c);
}
static inline uint32_t v_crc_castagnoli(uint32_t a, uint64_t b, uint32_t c) {
    return __crc32cd(__crc32cw(__crc32ch(__crc32cb(a, b), b >> 8), c), b) + __crc32ch(a, (int8_t)c);
}
static inline uint32_t v_sign_bits(uint32_t a, uint64_t b) {
    return __cls(a) << 8 | __clsll(b);
}
static inline int32_t v_javascript(double a) {
    return __jcvt(a);
}
static inline float64x2_t v_round_to_range(double a, float b) {
    return (float64x2_t){__rint32z(a) + __rint64x(a), __rint32xf(b) + __rint64zf(b)};
}
static inline uint32_t v_barriers_and_hints(uint32_t a) {
    __dmb(11), __dmb(1), __dsb(15), __isb(15), __yield(), __sevl(), __nop(), __builtin_arm_clrex(), __pldx(1, 1, 0, &a);
    return a;
}

// Forms that take in another node.

static inline uint8x16_t v_aes_rounds(uint8x16_t a, uint8x16_t b, uint8x16_t c) {
    uint8x16_t shared = vaeseq_u8(vaesmcq_u8(vaeseq_u8(a, b)), c);
    return vaesimcq_u8(vaesdq_u8(vaesmcq_u8(shared) ^ b, vdupq_n_u8(0))) + vaeseq_u8(vdupq_n_u8(0), a ^ c) + shared;
}
static inline uint32x4_t v_dot_from_zero(uint32x4_t a, uint8x16_t b, uint8x16_t c) {
    return (a + vdotq_u32(vdupq_n_u32(0), b, c)) ^ (a + vdotq_u32(vdupq_n_u32(1), c, c));
}
static inline uint64x2_t v_three_way_logic(uint64x2_t a, uint32x4_t b, uint32x4_t c) {
    return ((uint64x2_t)(b ^ c) ^ a) + ((~a & (uint64x2_t)b) ^ (uint64x2_t)c) + (~a ^ (uint64x2_t)b);
}
static inline uint32x4_t v_mixed_halves(uint32x4_t a, uint16x8_t b, uint16x8_t c) {
    uint32x4_t mixed = vmull_u16(vget_high_u16(b), vget_low_u16(c)) - a;
    return mixed ^ vmlal_n_u16(a, vget_high_u16(c), 77) ^ vmull_u16(vget_low_u16(vextq_u16(b, c, 2)), vget_high_u16(c));
}
static inline poly128_t v_carryless_by_constant(poly64x2_t a) {
    return vmull_high_p64(a, (poly64x2_t){3, 0x1db710641}) ^ vmull_p64(a[0], 0x154442bd4) ^ vmull_p64(a[1], a[0]);
}
static inline int16x8_t v_constant_shifts(int16x8_t a) {
    int16x8_t plain = vshlq_s16(a, vdupq_n_s16(-16)) + vshlq_s16(a, vdupq_n_s16(16)) + vshlq_s16(a, vdupq_n_s16(0x103));
    return plain ^ vrshlq_s16(a, vdupq_n_s16(0xfd)) ^ vrshlq_s16(a, vdupq_n_s16(-17)) ^ vqshlq_s16(a, vdupq_n_s16(-1));
}

// More lists than the registers hold, with members that are repeated and that change places.

static inline uint8x16x4_t v_crowded_lists(uint8x16x4_t a, uint8x16x4_t b, uint8x16x4_t c, uint8x16_t index) {
    uint8_t memory[128];
    vst4q_u8(memory, a);
    vst4q_u8(memory + 64, ((uint8x16x4_t){b.val[3], b.val[0], b.val[0], index}));
    uint8x16x3_t d = vld3q_u8(memory + 5), e = vld3q_u8(memory + 70);
    uint8x16x4_t f = vld4q_u8(memory + 33);
    for (int round = 0; round < 1 + index[0] % 4; round++) {
        index = vqtbl4q_u8(a, index & 63) + vqtbx4q_u8(index, b, index) + vqtbl4q_u8(c, f.val[round] >> 2);
        index += vqtbx3q_u8(d.val[1], d, index >> 2) + vqtbl3q_u8(e, e.val[0] & 31) + vqtbl4q_u8(f, index >> 1);
        a = (uint8x16x4_t){a.val[1], a.val[2], index, a.val[0]};
    }
    return (uint8x16x4_t){index, a.val[0], vqtbl2q_u8((uint8x16x2_t){index, index}, d.val[2] & 31), f.val[3]};
}
