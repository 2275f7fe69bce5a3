; Plain vector IR on AArch64.
;! targets: aarch64-linux-gnu

; Each half is one widening product that accumulates.
define <8 x i32> @products(<8 x i32> %sum, <8 x i16> %a, <8 x i16> %b) {
  %x = sext <8 x i16> %a to <8 x i32>
  %y = sext <8 x i16> %b to <8 x i32>
  %product = mul <8 x i32> %x, %y
  %total = add <8 x i32> %sum, %product
  ret <8 x i32> %total
}

; A constant that fits the narrow lanes, and a rounded shift that narrows.
define <16 x i8> @scaled(<16 x i8> %a) {
  %wide = zext <16 x i8> %a to <16 x i16>
  %product = mul <16 x i16> %wide, splat (i16 77)
  %rounded = add <16 x i16> %product, splat (i16 64)
  %shifted = lshr <16 x i16> %rounded, splat (i16 7)
  %narrow = trunc <16 x i16> %shifted to <16 x i8>
  ret <16 x i8> %narrow
}

define <8 x i8> @clamped(<8 x i16> %a) {
  %shifted = ashr <8 x i16> %a, splat (i16 3)
  %least = call <8 x i16> @llvm.smax.v8i16(<8 x i16> %shifted, <8 x i16> zeroinitializer)
  %most = call <8 x i16> @llvm.smin.v8i16(<8 x i16> %least, <8 x i16> splat (i16 255))
  %narrow = trunc <8 x i16> %most to <8 x i8>
  ret <8 x i8> %narrow
}

define <4 x i16> @saturated(<4 x float> %a) {
  %narrow = call <4 x i16> @llvm.fptosi.sat.v4i16.v4f32(<4 x float> %a)
  ret <4 x i16> %narrow
}

define <2 x i64> @low_by_high(<2 x i64> %a) {
  %low = and <2 x i64> %a, splat (i64 4294967295)
  %high = lshr <2 x i64> %a, splat (i64 32)
  %product = mul <2 x i64> %low, %high
  ret <2 x i64> %product
}

define <4 x float> @by_element(<4 x float> %sum, <4 x float> %a, <4 x float> %b) {
  %lane = shufflevector <4 x float> %b, <4 x float> poison, <4 x i32> splat (i32 2)
  %product = fmul contract <4 x float> %a, %lane
  %rest = fsub contract <4 x float> %sum, %product
  ret <4 x float> %rest
}

define <4 x i32> @chosen(<4 x i32> %a, <4 x i32> %b, <4 x i32> %flags) {
  %own = and <4 x i32> %flags, splat (i32 256)
  %is_set = icmp ne <4 x i32> %own, zeroinitializer
  %chosen = select <4 x i1> %is_set, <4 x i32> %a, <4 x i32> %b
  ret <4 x i32> %chosen
}

define i16 @matches(<16 x i8> %text, ptr %letter) {
  %byte = load i8, ptr %letter
  %first = insertelement <16 x i8> poison, i8 %byte, i32 0
  %all = shufflevector <16 x i8> %first, <16 x i8> poison, <16 x i32> zeroinitializer
  %equal = icmp eq <16 x i8> %text, %all
  %bits = bitcast <16 x i1> %equal to i16
  ret i16 %bits
}

define i16 @long_sum(<16 x i8> %a) {
  %wide = zext <16 x i8> %a to <16 x i16>
  %sum = call i16 @llvm.vector.reduce.add.v16i16(<16 x i16> %wide)
  ret i16 %sum
}

; A rotation by half a lane is a reversal.
define <4 x i32> @rotated(<4 x i32> %a) {
  %half = call <4 x i32> @llvm.fshl.v4i32(<4 x i32> %a, <4 x i32> %a, <4 x i32> splat (i32 16))
  %any = call <4 x i32> @llvm.fshl.v4i32(<4 x i32> %half, <4 x i32> %half, <4 x i32> splat (i32 7))
  ret <4 x i32> %any
}

define <2 x i64> @mixed_and_rotated(<2 x i64> %a, <2 x i64> %b) "target-features"="+sha3" {
  %mixed = xor <2 x i64> %a, %b
  %turned = call <2 x i64> @llvm.fshl.v2i64(<2 x i64> %mixed, <2 x i64> %mixed, <2 x i64> splat (i64 10))
  ret <2 x i64> %turned
}

define half @halves(<4 x half> %a, half %b) "target-features"="+fullfp16" {
  %square = fmul <4 x half> %a, %a
  %lane = extractelement <4 x half> %square, i32 1
  %sum = fadd half %lane, %b
  ret half %sum
}

define float @scalars_in_lanes(<4 x float> %a) {
  %first = extractelement <4 x float> %a, i32 0
  %second = extractelement <4 x float> %a, i32 1
  %last = extractelement <4 x float> %a, i32 3
  %sum = fadd float %first, %second
  %product = fmul float %last, %sum
  ret float %product
}

; The indices of the lookup are loaded before the loop.
define void @reversed(ptr %start, ptr %end) {
entry:
  br label %loop
loop:
  %at = phi ptr [%start, %entry], [%next, %loop]
  %old = load <8 x i16>, ptr %at
  %new = shufflevector <8 x i16> %old, <8 x i16> poison, <8 x i32> <i32 7, i32 6, i32 5, i32 4, i32 3, i32 2, i32 1, i32 0>
  store <8 x i16> %new, ptr %at
  %next = getelementptr i8, ptr %at, i64 16
  %more = icmp ne ptr %next, %end
  br i1 %more, label %loop, label %done
done:
  ret void
}

; Two of three members are read, and stored as pairs.
define void @interleaved(ptr %to, ptr %from) {
  %all = load <12 x float>, ptr %from
  %x = shufflevector <12 x float> %all, <12 x float> poison, <4 x i32> <i32 0, i32 3, i32 6, i32 9>
  %y = shufflevector <12 x float> %all, <12 x float> poison, <4 x i32> <i32 1, i32 4, i32 7, i32 10>
  %negated = fneg <4 x float> %y
  %pairs = shufflevector <4 x float> %x, <4 x float> %negated, <8 x i32> <i32 0, i32 4, i32 1, i32 5, i32 2, i32 6, i32 3, i32 7>
  store <8 x float> %pairs, ptr %to
  ret void
}

; The second register overlaps the first, so that nothing past the seventh lane is read.
define <4 x i32> @group_with_a_gap(ptr %from) {
  %all = load <7 x i32>, ptr %from
  %even = shufflevector <7 x i32> %all, <7 x i32> poison, <4 x i32> <i32 0, i32 2, i32 4, i32 6>
  ret <4 x i32> %even
}

declare <8 x i16> @llvm.smax.v8i16(<8 x i16>, <8 x i16>)
declare <8 x i16> @llvm.smin.v8i16(<8 x i16>, <8 x i16>)
declare <4 x i16> @llvm.fptosi.sat.v4i16.v4f32(<4 x float>)
declare i16 @llvm.vector.reduce.add.v16i16(<16 x i16>)
declare <4 x i32> @llvm.fshl.v4i32(<4 x i32>, <4 x i32>, <4 x i32>)
declare <2 x i64> @llvm.fshl.v2i64(<2 x i64>, <2 x i64>, <2 x i64>)

; ---- expected
;     .balign 4
; products:
;     smlal v0.4s, v2.4h, v3.4h
;     smlal2 v1.4s, v2.8h, v3.8h
;     ret
;     .balign 4
; scaled:
;     movi v1.16b, #77
;     umull v2.8h, v0.8b, v1.8b
;     umull2 v1.8h, v0.16b, v1.16b
;     rshrn v0.8b, v2.8h, #7
;     rshrn2 v0.16b, v1.8h, #7
;     ret
;     .balign 4
; clamped:
;     sqshrun v0.8b, v0.8h, #3
;     ret
;     .balign 4
; saturated:
;     fcvtzs v0.4s, v0.4s
;     sqxtn v0.4h, v0.4s
;     ret
;     .balign 4
; low_by_high:
;     xtn v1.2s, v0.2d
;     shrn v0.2s, v0.2d, #32
;     umull v0.2d, v1.2s, v0.2s
;     ret
;     .balign 4
; by_element:
;     fmls v0.4s, v1.4s, v2.s[2]
;     ret
;     .balign 4
; chosen:
;     movi v3.4s, #1, lsl #8
;     cmtst v2.4s, v2.4s, v3.4s
;     bsl v2.16b, v0.16b, v1.16b
;     mov v0.16b, v2.16b
;     ret
;     .balign 4
; matches:
;     ld1r {v1.16b}, [x0]
;     cmeq v0.16b, v0.16b, v1.16b
;     adrp x16, .Lconstant7_0
;     ldr q1, [x16, :lo12:.Lconstant7_0]
;     and v0.16b, v0.16b, v1.16b
;     dup v1.2d, v0.d[1]
;     zip1 v0.16b, v0.16b, v1.16b
;     addv h0, v0.8h
;     umov w0, v0.h[0]
;     ret
;     .balign 16
; .Lconstant7_0:
;     .long 134480385
;     .long 2151686160
;     .long 134480385
;     .long 2151686160
;     .balign 4
; long_sum:
;     uaddlv h0, v0.16b
;     umov w0, v0.h[0]
;     ret
;     .balign 4
; rotated:
;     rev32 v1.8h, v0.8h
;     shl v0.4s, v1.4s, #7
;     sri v0.4s, v1.4s, #25
;     ret
;     .balign 4
; mixed_and_rotated:
;     xar v0.2d, v0.2d, v1.2d, #54
;     ret
;     .balign 4
; halves:
;     fmul v0.4h, v0.4h, v0.4h
;     dup h0, v0.h[1]
;     fadd h0, h0, h1
;     ret
;     .balign 4
; scalars_in_lanes:
;     faddp s1, v0.2s
;     fmul s0, s1, v0.s[3]
;     ret
;     .balign 4
; reversed:
;     adrp x16, .Lconstant13_0
;     ldr q0, [x16, :lo12:.Lconstant13_0]
; .L13_1:
;     ldr q1, [x0]
;     tbl v1.16b, {v1.16b}, v0.16b
;     str q1, [x0], #16
;     cmp x0, x1
;     b.ne .L13_1
;     ret
;     .balign 16
; .Lconstant13_0:
;     .long 218894094
;     .long 151522058
;     .long 84150022
;     .long 16777986
;     .balign 4
; interleaved:
;     ld3 {v16.4s, v17.4s, v18.4s}, [x1]
;     fneg v17.4s, v17.4s
;     st2 {v16.4s, v17.4s}, [x0]
;     ret
;     .balign 4
; group_with_a_gap:
;     ldr q0, [x0]
;     ldr q1, [x0, #12]
;     adrp x16, .Lconstant15_0
;     ldr q2, [x16, :lo12:.Lconstant15_0]
;     tbl v0.16b, {v0.16b}, v2.16b
;     adrp x16, .Lconstant15_1
;     ldr q2, [x16, :lo12:.Lconstant15_1]
;     tbx v0.16b, {v1.16b}, v2.16b
;     ret
;     .balign 16
; .Lconstant15_0:
;     .long 50462976
;     .long 185207048
;     .long 4294967295
;     .long 4294967295
;     .balign 16
; .Lconstant15_1:
;     .long 4294967295
;     .long 4294967295
;     .long 117835012
;     .long 252579084
