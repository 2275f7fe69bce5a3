target triple = "aarch64-unknown-linux-gnu"

; has and / #0xff00ff00ff00ff / add / lsl #12 in 3
define i64 @immediates(i64 %a) {
  %masked = and i64 %a, 71777214294589695
  %sum = add i64 %masked, 8192
  ret i64 %sum
}

; has ldrsh / sxtw #1] in 2
define i64 @extended_index(ptr %p, i32 %i) {
  %wide = sext i32 %i to i64
  %at = getelementptr i16, ptr %p, i64 %wide
  %half = load i16, ptr %at
  %result = sext i16 %half to i64
  ret i64 %result
}

; has ldp / madd in 3
define i64 @pair_and_product(ptr %p, i64 %n) {
  %second = getelementptr i8, ptr %p, i64 8
  %a = load i64, ptr %p
  %b = load i64, ptr %second
  %product = mul i64 %a, %n
  %sum = add i64 %product, %b
  ret i64 %sum
}

; has ldr / ldr in 4
define i64 @volatile_is_not_paired(ptr %p) {
  %second = getelementptr i8, ptr %p, i64 8
  %a = load volatile i64, ptr %p
  %b = load volatile i64, ptr %second
  %sum = add i64 %a, %b
  ret i64 %sum
}

; has ldrb / ], #1 / cb in 5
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

; has str / , #-8]! in 2
define ptr @pre_index(ptr %top, i64 %value) {
  %new = getelementptr i8, ptr %top, i64 -8
  store i64 %value, ptr %new
  ret ptr %new
}

; has bfxil / #9, #6 in 2
define i32 @bit_field(i32 %into, i32 %from) {
  %kept = and i32 %into, -64
  %lowered = lshr i32 %from, 9
  %field = and i32 %lowered, 63
  %both = or i32 %kept, %field
  ret i32 %both
}

; has cmp / ccmp / csinc in 4
define i32 @chained(i32 %a, i32 %b) {
  %first = icmp slt i32 %a, 100
  %second = icmp ne i32 %b, 3
  %both = and i1 %first, %second
  %result = select i1 %both, i32 %a, i32 1
  ret i32 %result
}

declare void @elsewhere()

; has tb / #40 / elsewhere in 3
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

; has mul / .4s / cmgt / bsl in 6
define <4 x i32> @lanes(<4 x i32> %a, <4 x i32> %b) {
  %product = mul <4 x i32> %a, %b
  %less = icmp slt <4 x i32> %a, %b
  %result = select <4 x i1> %less, <4 x i32> %product, <4 x i32> %b
  ret <4 x i32> %result
}

; has ldaxp / stlxp in 14
define i128 @without_libatomic(ptr %p) {
  %value = load atomic i128, ptr %p acquire, align 16
  ret i128 %value
}

; has tb / str in 10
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
