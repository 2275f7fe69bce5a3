; Small functions whose best code is known.
;! targets: x86_64-linux-gnu

; A strided loop steps a pointer and counts down within one line.
define void @strided(ptr %to, i64 %stride, i64 %count) {
entry:
  br label %loop
loop:
  %k = phi i64 [0, %entry], [%next, %loop]
  %index = mul i64 %k, %stride
  %cell = getelementptr i32, ptr %to, i64 %index
  store i32 0, ptr %cell
  %next = add i64 %k, 1
  %done = icmp eq i64 %next, %count
  br i1 %done, label %end, label %loop
end:
  ret void
}

; A comparison is added as a carry.
define i32 @carry(i32 %sum, i32 %a, i32 %b) {
  %less = icmp ult i32 %a, %b
  %one = zext i1 %less to i32
  %new = add i32 %sum, %one
  ret i32 %new
}

; A field is moved by one shift and one mask.
define i64 @field(i32 %word) {
  %down = lshr i32 %word, 7
  %field = and i32 %down, 255
  %wide = zext i32 %field to i64
  %up = shl i64 %wide, 4
  ret i64 %up
}

; A pointer goes back by a subtraction.
define ptr @back(ptr %p, i64 %n) {
  %back = sub i64 0, %n
  %q = getelementptr i8, ptr %p, i64 %back
  ret ptr %q
}

; An error return is laid out last.
define i32 @error_last(ptr %p, i32 %a, i32 %b) {
entry:
  %less = icmp slt i32 %a, %b
  br i1 %less, label %error, label %work
error:
  ret i32 -1
work:
  store i32 %a, ptr %p
  ret i32 0
}

; ---- expected
;     .balign 64
; strided:
;     shlq $2, %rsi
;     .balign 64,,13
; .L0_1:
;     movl $0, (%rdi)
;     addq %rsi, %rdi
;     decq %rdx
;     jne .L0_1
;     retq
;     .balign 16
; carry:
;     cmpl %edx, %esi
;     adcl $0, %edi
;     movl %edi, %eax
;     retq
;     .balign 16
; field:
;     shrl $3, %edi
;     andl $4080, %edi
;     movq %rdi, %rax
;     retq
;     .balign 16
; back:
;     subq %rsi, %rdi
;     movq %rdi, %rax
;     retq
;     .balign 16
; error_last:
;     cmpl %edx, %esi
;     jl .L4_1
;     movl %esi, (%rdi)
;     xorl %eax, %eax
;     retq
; .L4_1:
;     movl $-1, %eax
;     retq
