; Plain vector IR on x86-64, with SSE2 unless a function names a level.
;! targets: x86_64-linux-gnu

; `_mm_mul_epu32` as clang spells it. The masks go, also the one behind the shuffle.
define <2 x i64> @halves_multiplied(<2 x i64> %a) {
  %dwords = bitcast <2 x i64> %a to <4 x i32>
  %odd = and <4 x i32> %dwords, <i32 0, i32 -1, i32 0, i32 -1>
  %moved = shufflevector <4 x i32> %odd, <4 x i32> poison, <4 x i32> <i32 1, i32 0, i32 3, i32 0>
  %upper = bitcast <4 x i32> %moved to <2 x i64>
  %lower = and <2 x i64> %a, splat (i64 4294967295)
  %product = mul <2 x i64> %lower, %upper
  ret <2 x i64> %product
}

define <4 x i32> @words_multiplied(<4 x i16> %a, <4 x i16> %b) {
  %x = sext <4 x i16> %a to <4 x i32>
  %y = sext <4 x i16> %b to <4 x i32>
  %product = mul <4 x i32> %x, %y
  ret <4 x i32> %product
}

; The packing clamps by itself.
define <16 x i8> @clamped(<16 x i16> %a) {
  %positive = call <16 x i16> @llvm.smax.v16i16(<16 x i16> %a, <16 x i16> zeroinitializer)
  %small = call <16 x i16> @llvm.smin.v16i16(<16 x i16> %positive, <16 x i16> splat (i16 255))
  %narrow = trunc <16 x i16> %small to <16 x i8>
  ret <16 x i8> %narrow
}

define <16 x i8> @byte_everywhere(i8 %byte) {
  %first = insertelement <16 x i8> poison, i8 %byte, i32 0
  %all = shufflevector <16 x i8> %first, <16 x i8> poison, <16 x i32> zeroinitializer
  ret <16 x i8> %all
}

define <4 x i32> @rotated_by_16(<4 x i32> %a) {
  %rotated = call <4 x i32> @llvm.fshl.v4i32(<4 x i32> %a, <4 x i32> %a, <4 x i32> splat (i32 16))
  ret <4 x i32> %rotated
}

define <8 x i16> @shifted_alike(<8 x i16> %a, i16 zeroext %count) {
  %first = insertelement <8 x i16> poison, i16 %count, i32 0
  %counts = shufflevector <8 x i16> %first, <8 x i16> poison, <8 x i32> zeroinitializer
  %shifted = lshr <8 x i16> %a, %counts
  ret <8 x i16> %shifted
}

define <4 x float> @least(<4 x float> %a, <4 x float> %b) {
  %less = fcmp olt <4 x float> %a, %b
  %least = select <4 x i1> %less, <4 x float> %a, <4 x float> %b
  ret <4 x float> %least
}

define i32 @signs(<16 x i8> %a) {
  %negative = icmp slt <16 x i8> %a, zeroinitializer
  %bits = bitcast <16 x i1> %negative to i16
  %wide = zext i16 %bits to i32
  ret i32 %wide
}

define zeroext i1 @disjoint(<4 x i32> %a, <4 x i32> %b) "target-cpu"="x86-64-v2" {
  %both = and <4 x i32> %a, %b
  %zero = icmp eq <4 x i32> %both, zeroinitializer
  %bits = bitcast <4 x i1> %zero to i4
  %all = icmp eq i4 %bits, -1
  ret i1 %all
}

; Each half is extended straight from memory.
define <16 x i32> @widened(ptr %from) "target-cpu"="x86-64-v3" {
  %bytes = load <16 x i8>, ptr %from, align 1
  %wide = zext <16 x i8> %bytes to <16 x i32>
  ret <16 x i32> %wide
}

define <8 x float> @scaled(<8 x float> %a, ptr %factor, ptr %addend) "target-cpu"="x86-64-v3" {
  %scalar = load float, ptr %factor, align 4
  %first = insertelement <8 x float> poison, float %scalar, i32 0
  %all = shufflevector <8 x float> %first, <8 x float> poison, <8 x i32> zeroinitializer
  %other = load <8 x float>, ptr %addend, align 4
  %result = call <8 x float> @llvm.fma.v8f32(<8 x float> %a, <8 x float> %all, <8 x float> %other)
  ret <8 x float> %result
}

; Within the halves, and then across them.
define <8 x float> @even_lanes(<8 x float> %a, <8 x float> %b) "target-cpu"="x86-64-v3" {
  %even = shufflevector <8 x float> %a, <8 x float> %b, <8 x i32> <i32 0, i32 2, i32 4, i32 6, i32 8, i32 10, i32 12, i32 14>
  ret <8 x float> %even
}

; Zeros serve as a half, for either direction.
define { <16 x i16>, <16 x i16> } @slid(<16 x i16> %a) "target-cpu"="x86-64-v3" {
  %up = shufflevector <16 x i16> %a, <16 x i16> zeroinitializer, <16 x i32> <i32 16, i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14>
  %down = shufflevector <16 x i16> %a, <16 x i16> zeroinitializer, <16 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15, i32 16>
  %first = insertvalue { <16 x i16>, <16 x i16> } poison, <16 x i16> %up, 0
  %both = insertvalue { <16 x i16>, <16 x i16> } %first, <16 x i16> %down, 1
  ret { <16 x i16>, <16 x i16> } %both
}

define <16 x i16> @narrowed_masks(<16 x i32> %a, <16 x i32> %b) "target-cpu"="x86-64-v3" {
  %greater = icmp sgt <16 x i32> %a, %b
  %mask = sext <16 x i1> %greater to <16 x i16>
  ret <16 x i16> %mask
}

define <8 x float> @masked(ptr %from, <8 x i32> %signs) "target-cpu"="x86-64-v3" {
  %negative = icmp slt <8 x i32> %signs, zeroinitializer
  %loaded = call <8 x float> @llvm.masked.load.v8f32.p0(ptr align 4 %from, <8 x i1> %negative, <8 x float> zeroinitializer)
  ret <8 x float> %loaded
}

define <8 x float> @from_halves(ptr %from) "target-cpu"="x86-64-v3" {
  %halves = load <8 x half>, ptr %from, align 2
  %singles = fpext <8 x half> %halves to <8 x float>
  ret <8 x float> %singles
}

; Without AVX2, integers go half by half, but for logic.
define <8 x i32> @sum_and_logic(<8 x i32> %a, <8 x i32> %b) "target-cpu"="sandybridge" {
  %sum = add <8 x i32> %a, %b
  %mixed = xor <8 x i32> %sum, %b
  ret <8 x i32> %mixed
}

declare <16 x i16> @llvm.smax.v16i16(<16 x i16>, <16 x i16>)
declare <16 x i16> @llvm.smin.v16i16(<16 x i16>, <16 x i16>)
declare <4 x i32> @llvm.fshl.v4i32(<4 x i32>, <4 x i32>, <4 x i32>)
declare <8 x float> @llvm.fma.v8f32(<8 x float>, <8 x float>, <8 x float>)
declare <8 x float> @llvm.masked.load.v8f32.p0(ptr, <8 x i1>, <8 x float>)

; ---- expected
;     .balign 16
; halves_multiplied:
;     pshufd $245, %xmm0, %xmm1
;     pmuludq %xmm1, %xmm0
;     retq
;     .balign 16
; words_multiplied:
;     xorps %xmm2, %xmm2
;     punpcklwd %xmm2, %xmm1
;     punpcklwd %xmm0, %xmm0
;     pmaddwd %xmm0, %xmm1
;     movaps %xmm1, %xmm0
;     retq
;     .balign 16
; clamped:
;     packuswb %xmm1, %xmm0
;     retq
;     .balign 16
; byte_everywhere:
;     movd %edi, %xmm0
;     punpcklbw %xmm0, %xmm0
;     pshuflw $224, %xmm0, %xmm0
;     pshufd $0, %xmm0, %xmm0
;     retq
;     .balign 16
; rotated_by_16:
;     pshuflw $177, %xmm0, %xmm0
;     pshufhw $177, %xmm0, %xmm0
;     retq
;     .balign 16
; shifted_alike:
;     movzwl %di, %eax
;     movd %eax, %xmm1
;     psrlw %xmm1, %xmm0
;     retq
;     .balign 16
; least:
;     minps %xmm1, %xmm0
;     retq
;     .balign 16
; signs:
;     pmovmskb %xmm0, %eax
;     retq
;     .balign 16
; disjoint:
;     ptest %xmm1, %xmm0
;     sete %al
;     movzbl %al, %eax
;     retq
;     .balign 16
; widened:
;     vpmovzxbd (%rdi), %ymm0
;     vpmovzxbd 8(%rdi), %ymm1
;     retq
;     .balign 16
; scaled:
;     vbroadcastss (%rdi), %ymm1
;     vfmadd213ps (%rsi), %ymm1, %ymm0
;     retq
;     .balign 16
; even_lanes:
;     vshufps $136, %ymm1, %ymm0, %ymm0
;     vpermpd $216, %ymm0, %ymm0
;     retq
;     .balign 16
; slid:
;     vperm2i128 $40, %ymm0, %ymm0, %ymm1
;     vpalignr $14, %ymm1, %ymm0, %ymm2
;     vextracti128 $1, %ymm0, %xmm1
;     vpalignr $2, %ymm0, %ymm1, %ymm1
;     vmovaps %ymm2, %ymm0
;     retq
;     .balign 16
; narrowed_masks:
;     vpcmpgtd %ymm2, %ymm0, %ymm0
;     vpcmpgtd %ymm3, %ymm1, %ymm1
;     vpackssdw %ymm1, %ymm0, %ymm0
;     vpermq $216, %ymm0, %ymm0
;     retq
;     .balign 16
; masked:
;     vmaskmovps (%rdi), %ymm0, %ymm0
;     retq
;     .balign 16
; from_halves:
;     vcvtph2ps (%rdi), %ymm0
;     retq
;     .balign 16
; sum_and_logic:
;     vpaddd %xmm1, %xmm0, %xmm2
;     vextractf128 $1, %ymm0, %xmm0
;     vextractf128 $1, %ymm1, %xmm3
;     vpaddd %xmm3, %xmm0, %xmm0
;     vinsertf128 $1, %xmm0, %ymm2, %ymm0
;     vxorps %ymm1, %ymm0, %ymm0
;     retq
