; What an intrinsic takes in from the nodes around it, and where its lists of registers go.
;! targets: aarch64-linux-gnu

define <4 x i32> @upper_half_by_lane(<4 x i32> %sum, <8 x i16> %a, <8 x i16> %b) {
  %high = shufflevector <8 x i16> %a, <8 x i16> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  %factor = shufflevector <8 x i16> %b, <8 x i16> poison, <4 x i32> <i32 5, i32 5, i32 5, i32 5>
  %product = call <4 x i32> @llvm.aarch64.neon.umull.v4i32(<4 x i16> %high, <4 x i16> %factor)
  %r = add <4 x i32> %product, %sum
  ret <4 x i32> %r
}

define <16 x i8> @narrowed_twice(<8 x i16> %a, <8 x i16> %b) {
  %low = call <8 x i8> @llvm.aarch64.neon.uqxtn.v8i8(<8 x i16> %a)
  %high = call <8 x i8> @llvm.aarch64.neon.uqxtn.v8i8(<8 x i16> %b)
  %r = shufflevector <8 x i8> %low, <8 x i8> %high, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7,
    i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  ret <16 x i8> %r
}

define <16 x i8> @round_and_three_way_xor(<16 x i8> %a, <16 x i8> %b, <16 x i8> %c) "target-features"="+aes,+sha3" {
  %keyed = xor <16 x i8> %a, %b
  %round = call <16 x i8> @llvm.aarch64.crypto.aese(<16 x i8> %keyed, <16 x i8> zeroinitializer)
  %mixed = call <16 x i8> @llvm.aarch64.crypto.aesmc(<16 x i8> %round)
  %two = xor <16 x i8> %mixed, %b
  %r = xor <16 x i8> %two, %c
  ret <16 x i8> %r
}

define void @in_place(ptr %p, ptr %end) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %p, %entry ], [ %next, %loop ]
  %pair = call { <4 x i32>, <4 x i32> } @llvm.aarch64.neon.ld2.v4i32.p0(ptr %at)
  %even = extractvalue { <4 x i32>, <4 x i32> } %pair, 0
  %odd = extractvalue { <4 x i32>, <4 x i32> } %pair, 1
  %sum = add <4 x i32> %even, %odd
  call void @llvm.aarch64.neon.st2.v4i32.p0(<4 x i32> %even, <4 x i32> %sum, ptr %at)
  %next = getelementptr i8, ptr %at, i64 32
  %more = icmp ne ptr %next, %end
  br i1 %more, label %loop, label %done
done:
  ret void
}

define <8 x i16> @upper_half_by_constant(<16 x i8> %a) {
  %high = shufflevector <16 x i8> %a, <16 x i8> poison, <8 x i32> <i32 8, i32 9, i32 10, i32 11, i32 12, i32 13, i32 14, i32 15>
  %r = call <8 x i16> @llvm.aarch64.neon.umull.v8i16(<8 x i8> %high, <8 x i8> splat (i8 77))
  ret <8 x i16> %r
}

define i32 @rounded(double %x) {
  %r = call i32 @llvm.aarch64.neon.fcvtms.i32.f64(double %x)
  ret i32 %r
}

declare <4 x i32> @llvm.aarch64.neon.umull.v4i32(<4 x i16>, <4 x i16>)
declare <8 x i16> @llvm.aarch64.neon.umull.v8i16(<8 x i8>, <8 x i8>)
declare <8 x i8> @llvm.aarch64.neon.uqxtn.v8i8(<8 x i16>)
declare <16 x i8> @llvm.aarch64.crypto.aese(<16 x i8>, <16 x i8>)
declare <16 x i8> @llvm.aarch64.crypto.aesmc(<16 x i8>)
declare { <4 x i32>, <4 x i32> } @llvm.aarch64.neon.ld2.v4i32.p0(ptr)
declare void @llvm.aarch64.neon.st2.v4i32.p0(<4 x i32>, <4 x i32>, ptr)
declare i32 @llvm.aarch64.neon.fcvtms.i32.f64(double)

; ---- expected
;     .balign 4
; upper_half_by_lane:
;     umlal2 v0.4s, v1.8h, v2.h[5]
;     ret
;     .balign 4
; narrowed_twice:
;     uqxtn v0.8b, v0.8h
;     uqxtn2 v0.16b, v1.8h
;     ret
;     .balign 4
; round_and_three_way_xor:
;     aese v0.16b, v1.16b
;     aesmc v0.16b, v0.16b
;     eor3 v0.16b, v0.16b, v1.16b, v2.16b
;     ret
;     .balign 4
; in_place:
; .L3_1:
;     ld2 {v16.4s, v17.4s}, [x0]
;     add v17.4s, v16.4s, v17.4s
;     st2 {v16.4s, v17.4s}, [x0], #32
;     cmp x0, x1
;     b.ne .L3_1
;     ret
;     .balign 4
; upper_half_by_constant:
;     movi v1.16b, #77
;     umull2 v0.8h, v0.16b, v1.16b
;     ret
;     .balign 4
; rounded:
;     fcvtms w0, d0
;     ret
