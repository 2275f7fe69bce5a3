; The forms of AArch64's instructions.
;! targets: aarch64-linux-gnu

; Both constants are immediates.
define i64 @immediates(i64 %a) {
  %masked = and i64 %a, 71777214294589695
  %sum = add i64 %masked, 8192
  ret i64 %sum
}

; The load extends its index and its result.
define i64 @extended_index(ptr %p, i32 %i) {
  %wide = sext i32 %i to i64
  %at = getelementptr i16, ptr %p, i64 %wide
  %half = load i16, ptr %at
  %result = sext i16 %half to i64
  ret i64 %result
}

; One load of a pair, and one multiply-add.
define i64 @pair_and_product(ptr %p, i64 %n) {
  %second = getelementptr i8, ptr %p, i64 8
  %a = load i64, ptr %p
  %b = load i64, ptr %second
  %product = mul i64 %a, %n
  %sum = add i64 %product, %b
  ret i64 %sum
}

; Volatile loads stay apart.
define i64 @volatile_is_not_paired(ptr %p) {
  %second = getelementptr i8, ptr %p, i64 8
  %a = load volatile i64, ptr %p
  %b = load volatile i64, ptr %second
  %sum = add i64 %a, %b
  ret i64 %sum
}

; The load steps its pointer afterwards.
define ptr @post_index(ptr %start) {
entry:
  br label %loop
loop:
  %p = phi ptr [%start, %entry], [%next, %loop]
  %byte = load i8, ptr %p
  %next = getelementptr i8, ptr %p, i64 1
  %end = icmp eq i8 %byte, 0
  br i1 %end, label %done, label %loop
done:
  ret ptr %next
}

; The store steps its pointer first.
define ptr @pre_index(ptr %top, i64 %value) {
  %new = getelementptr i8, ptr %top, i64 -8
  store i64 %value, ptr %new
  ret ptr %new
}

; One instruction moves the field.
define i32 @bit_field(i32 %into, i32 %from) {
  %kept = and i32 %into, -64
  %lowered = lshr i32 %from, 9
  %field = and i32 %lowered, 63
  %both = or i32 %kept, %field
  ret i32 %both
}

; The second comparison is conditional, and the choice makes its own 1.
define i32 @chained(i32 %a, i32 %b) {
  %first = icmp slt i32 %a, 100
  %second = icmp ne i32 %b, 3
  %both = and i1 %first, %second
  %result = select i1 %both, i32 %a, i32 1
  ret i32 %result
}

declare void @elsewhere()

; The branch tests the bit.
define void @bit_test(i64 %a) {
  %bit = and i64 %a, 1099511627776
  %clear = icmp eq i64 %bit, 0
  br i1 %clear, label %call, label %done
call:
  tail call void @elsewhere()
  ret void
done:
  ret void
}

; Vectors stay in their registers.
define <4 x i32> @lanes(<4 x i32> %a, <4 x i32> %b) {
  %product = mul <4 x i32> %a, %b
  %less = icmp slt <4 x i32> %a, %b
  %result = select <4 x i1> %less, <4 x i32> %product, <4 x i32> %b
  ret <4 x i32> %result
}

; A pair of exclusive accesses, and no call.
define i128 @without_libatomic(ptr %p) {
  %value = load atomic i128, ptr %p acquire, align 16
  ret i128 %value
}

; The five equal stores are there once.
define void @shared_tail(i1 %which, ptr %p, ptr %q) {
  br i1 %which, label %one, label %other
one:
  store volatile i8 0, ptr %q
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  ret void
other:
  store volatile i16 0, ptr %q
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  store volatile i32 0, ptr %p
  ret void
}

define ptr @one_comparison_for_two_choices(ptr %p, i64 %a, i64 %b, i64 %c) {
  %less = icmp slt i64 %a, %b
  %first = select i1 %less, i64 %c, i64 7
  %second = select i1 %less, i64 9, i64 %c
  %product = xor i64 %first, %second
  %back = sub i64 0, %product
  %r = getelementptr i8, ptr %p, i64 %back
  ret ptr %r
}

define i64 @mask_of_a_test(i64 %a, i64 %b) {
  %less = icmp slt i64 %a, %b
  %r = sext i1 %less to i64
  ret i64 %r
}

define void @loads_pair_unless_a_store_overlaps(ptr %p) {
  %p1 = getelementptr i8, ptr %p, i64 16
  %p2 = getelementptr i8, ptr %p, i64 32
  %inside = getelementptr i8, ptr %p, i64 33
  %p3 = getelementptr i8, ptr %p, i64 48
  %a = load <4 x i32>, ptr %p
  %a2 = mul <4 x i32> %a, %a
  store <4 x i32> %a2, ptr %p
  %b = load <4 x i32>, ptr %p1
  %b2 = mul <4 x i32> %b, %b
  store <4 x i32> %b2, ptr %p1
  %c = load <4 x i32>, ptr %p2
  store <4 x i32> %c, ptr %inside, align 1
  %d = load <4 x i32>, ptr %p3
  store <4 x i32> %d, ptr %p
  ret void
}

; ---- expected
;     .balign 4
; immediates:
;     and x8, x0, #0xff00ff00ff00ff
;     add x0, x8, #2, lsl #12
;     ret
;     .balign 4
; extended_index:
;     ldrsh x0, [x0, w1, sxtw #1]
;     ret
;     .balign 4
; pair_and_product:
;     ldp x8, x9, [x0]
;     madd x0, x8, x1, x9
;     ret
;     .balign 4
; volatile_is_not_paired:
;     ldr x8, [x0]
;     ldr x9, [x0, #8]
;     add x0, x8, x9
;     ret
;     .balign 4
; post_index:
; .L4_1:
;     ldrb w8, [x0], #1
;     cbnz w8, .L4_1
;     ret
;     .balign 4
; pre_index:
;     str x1, [x0, #-8]!
;     ret
;     .balign 4
; bit_field:
;     bfxil w0, w1, #9, #6
;     ret
;     .balign 4
; chained:
;     cmp w0, #100
;     ccmp w1, #3, #4, lt
;     csinc w0, w0, wzr, ne
;     ret
;     .balign 4
; bit_test:
;     tbz x0, #40, .L9_1
;     ret
; .L9_1:
;     b elsewhere
;     .balign 4
; lanes:
;     mul v2.4s, v0.4s, v1.4s
;     cmgt v0.4s, v1.4s, v0.4s
;     bsl v0.16b, v2.16b, v1.16b
;     ret
;     .balign 4
; without_libatomic:
;     movz w8, #0
; .L11_1:
;     ldaxp x9, x1, [x0]
;     cmp x9, x8
;     ccmp x1, x8, #0, eq
;     b.ne .L11_2
;     stlxp w16, x8, x8, [x0]
;     cbnz w16, .L11_1
;     b .L11_3
; .L11_2:
;     stlxp w16, x9, x1, [x0]
;     cbnz w16, .L11_1
; .L11_3:
;     mov x0, x9
;     ret
;     .balign 4
; shared_tail:
;     tbz w0, #0, .L12_2
;     strb wzr, [x2]
;     b .L12_3
; .L12_2:
;     strh wzr, [x2]
; .L12_3:
;     str wzr, [x1]
;     str wzr, [x1]
;     str wzr, [x1]
;     str wzr, [x1]
;     str wzr, [x1]
;     ret
;     .balign 4
; one_comparison_for_two_choices:
;     cmp x1, x2
;     movz w8, #7
;     csel x8, x3, x8, lt
;     movz w9, #9
;     csel x9, x9, x3, lt
;     eor x8, x8, x9
;     sub x0, x0, x8
;     ret
;     .balign 4
; mask_of_a_test:
;     cmp x0, x1
;     csetm x0, lt
;     ret
;     .balign 4
; loads_pair_unless_a_store_overlaps:
;     ldr q0, [x0]
;     mul v0.4s, v0.4s, v0.4s
;     str q0, [x0]
;     ldp q0, q1, [x0, #16]
;     mul v0.4s, v0.4s, v0.4s
;     str q0, [x0, #16]
;     str q1, [x0, #33]
;     ldr q0, [x0, #48]
;     str q0, [x0]
;     ret
