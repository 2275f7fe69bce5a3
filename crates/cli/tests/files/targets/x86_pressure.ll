; Twelve sums and two invariants leave two registers, so the scheduler must not load all four vectors first.
;! targets: x86_64-linux-gnu

define void @sums(ptr %from, ptr %end, ptr %to, <8 x float> %first, <8 x float> %second) "target-cpu"="x86-64-v3" {
entry:
  br label %loop
loop:
  %at = phi ptr [%from, %entry], [%next, %loop]
  %a0 = phi <8 x float> [zeroinitializer, %entry], [%new.a0, %loop]
  %a1 = phi <8 x float> [zeroinitializer, %entry], [%new.a1, %loop]
  %a2 = phi <8 x float> [zeroinitializer, %entry], [%new.a2, %loop]
  %a3 = phi <8 x float> [zeroinitializer, %entry], [%new.a3, %loop]
  %b0 = phi <8 x float> [zeroinitializer, %entry], [%new.b0, %loop]
  %b1 = phi <8 x float> [zeroinitializer, %entry], [%new.b1, %loop]
  %b2 = phi <8 x float> [zeroinitializer, %entry], [%new.b2, %loop]
  %b3 = phi <8 x float> [zeroinitializer, %entry], [%new.b3, %loop]
  %c0 = phi <8 x float> [zeroinitializer, %entry], [%new.c0, %loop]
  %c1 = phi <8 x float> [zeroinitializer, %entry], [%new.c1, %loop]
  %c2 = phi <8 x float> [zeroinitializer, %entry], [%new.c2, %loop]
  %c3 = phi <8 x float> [zeroinitializer, %entry], [%new.c3, %loop]
  %at0 = getelementptr <8 x float>, ptr %at, i64 0
  %x0 = load <8 x float>, ptr %at0, align 4
  %at1 = getelementptr <8 x float>, ptr %at, i64 1
  %x1 = load <8 x float>, ptr %at1, align 4
  %at2 = getelementptr <8 x float>, ptr %at, i64 2
  %x2 = load <8 x float>, ptr %at2, align 4
  %at3 = getelementptr <8 x float>, ptr %at, i64 3
  %x3 = load <8 x float>, ptr %at3, align 4
  %new.a0 = call <8 x float> @llvm.fma.v8f32(<8 x float> %x0, <8 x float> %first, <8 x float> %a0)
  %new.a1 = call <8 x float> @llvm.fma.v8f32(<8 x float> %x1, <8 x float> %first, <8 x float> %a1)
  %new.a2 = call <8 x float> @llvm.fma.v8f32(<8 x float> %x2, <8 x float> %first, <8 x float> %a2)
  %new.a3 = call <8 x float> @llvm.fma.v8f32(<8 x float> %x3, <8 x float> %first, <8 x float> %a3)
  %new.b0 = fadd <8 x float> %b0, %c0
  %new.c0 = call <8 x float> @llvm.fma.v8f32(<8 x float> %x0, <8 x float> %second, <8 x float> %c0)
  %new.b1 = fadd <8 x float> %b1, %c1
  %new.c1 = call <8 x float> @llvm.fma.v8f32(<8 x float> %x1, <8 x float> %second, <8 x float> %c1)
  %new.b2 = fadd <8 x float> %b2, %c2
  %new.c2 = call <8 x float> @llvm.fma.v8f32(<8 x float> %x2, <8 x float> %second, <8 x float> %c2)
  %new.b3 = fadd <8 x float> %b3, %c3
  %new.c3 = call <8 x float> @llvm.fma.v8f32(<8 x float> %x3, <8 x float> %second, <8 x float> %c3)
  %next = getelementptr <8 x float>, ptr %at, i64 4
  %more = icmp ne ptr %next, %end
  br i1 %more, label %loop, label %exit
exit:
  store volatile <8 x float> %new.a0, ptr %to, align 4
  store volatile <8 x float> %new.a1, ptr %to, align 4
  store volatile <8 x float> %new.a2, ptr %to, align 4
  store volatile <8 x float> %new.a3, ptr %to, align 4
  store volatile <8 x float> %new.b0, ptr %to, align 4
  store volatile <8 x float> %new.b1, ptr %to, align 4
  store volatile <8 x float> %new.b2, ptr %to, align 4
  store volatile <8 x float> %new.b3, ptr %to, align 4
  store volatile <8 x float> %new.c0, ptr %to, align 4
  store volatile <8 x float> %new.c1, ptr %to, align 4
  store volatile <8 x float> %new.c2, ptr %to, align 4
  store volatile <8 x float> %new.c3, ptr %to, align 4
  ret void
}

declare <8 x float> @llvm.fma.v8f32(<8 x float>, <8 x float>, <8 x float>)

; ---- expected
;     .balign 64
; sums:
;     vxorps %xmm8, %xmm8, %xmm8
;     vxorps %xmm12, %xmm12, %xmm12
;     vxorps %xmm13, %xmm13, %xmm13
;     vxorps %xmm9, %xmm9, %xmm9
;     vxorps %xmm2, %xmm2, %xmm2
;     vxorps %xmm3, %xmm3, %xmm3
;     vxorps %xmm4, %xmm4, %xmm4
;     vxorps %xmm5, %xmm5, %xmm5
;     vxorps %xmm10, %xmm10, %xmm10
;     vxorps %xmm14, %xmm14, %xmm14
;     vxorps %xmm15, %xmm15, %xmm15
;     vxorps %xmm11, %xmm11, %xmm11
;     jmp .L0_1
;     .balign 64,,13
; .L0_3:
;     vmovaps %ymm12, %ymm8
;     vmovaps %ymm13, %ymm12
;     vmovaps %ymm9, %ymm13
;     vmovaps %ymm6, %ymm9
;     vmovaps %ymm14, %ymm10
;     vmovaps %ymm15, %ymm14
;     vmovaps %ymm11, %ymm15
;     vmovaps %ymm7, %ymm11
; .L0_1:
;     vmovups (%rdi), %ymm6
;     vmovaps %ymm0, %ymm7
;     vfmadd213ps %ymm11, %ymm6, %ymm7
;     vaddps %ymm5, %ymm9, %ymm5
;     vfmadd213ps %ymm9, %ymm1, %ymm6
;     vmovups 32(%rdi), %ymm9
;     vmovaps %ymm0, %ymm11
;     vfmadd213ps %ymm15, %ymm9, %ymm11
;     vaddps %ymm4, %ymm13, %ymm4
;     vfmadd213ps %ymm13, %ymm1, %ymm9
;     vmovups 64(%rdi), %ymm13
;     vmovaps %ymm0, %ymm15
;     vfmadd213ps %ymm14, %ymm13, %ymm15
;     vaddps %ymm3, %ymm12, %ymm3
;     vfmadd213ps %ymm12, %ymm1, %ymm13
;     vmovups 96(%rdi), %ymm12
;     vmovaps %ymm0, %ymm14
;     vfmadd213ps %ymm10, %ymm12, %ymm14
;     vaddps %ymm2, %ymm8, %ymm2
;     vfmadd213ps %ymm8, %ymm1, %ymm12
;     subq $-128, %rdi
;     cmpq %rsi, %rdi
;     jne .L0_3
;     vmovups %ymm7, (%rdx)
;     vmovups %ymm11, (%rdx)
;     vmovups %ymm15, (%rdx)
;     vmovups %ymm14, (%rdx)
;     vmovups %ymm5, (%rdx)
;     vmovups %ymm4, (%rdx)
;     vmovups %ymm3, (%rdx)
;     vmovups %ymm2, (%rdx)
;     vmovups %ymm6, (%rdx)
;     vmovups %ymm9, (%rdx)
;     vmovups %ymm13, (%rdx)
;     vmovups %ymm12, (%rdx)
;     vzeroupper
;     retq
