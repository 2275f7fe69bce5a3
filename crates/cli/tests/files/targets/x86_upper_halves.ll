; Where `vzeroupper` goes, and where it must not.
;! targets: x86_64-linux-gnu

; Once is enough, and the path without AVX registers needs none.
define void @before_calls(ptr %to, i1 %copies) #0 {
  br i1 %copies, label %wide, label %narrow
wide:
  store <8 x i32> splat (i32 7), ptr %to, align 4
  call void @plain()
  call void @plain()
  ret void
narrow:
  store <4 x i32> splat (i32 7), ptr %to, align 4
  ret void
}

; The back edge brings dirty halves to the call.
define void @around_a_loop(ptr %to) #0 {
entry:
  br label %loop
loop:
  %more = call i1 @test()
  store volatile <8 x i32> splat (i32 7), ptr %to, align 32
  br i1 %more, label %loop, label %end
end:
  ret void
}

define <8 x float> @passed_on(<8 x float> %a) #0 {
  %b = call <8 x float> @wide(<8 x float> %a)
  %sum = fadd <8 x float> %a, %b
  ret <8 x float> %sum
}

; Only its lower half is returned.
define <4 x float> @lower_half(<8 x float> %a) #0 {
  %lower = shufflevector <8 x float> %a, <8 x float> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  ret <4 x float> %lower
}

; The first SHA instruction cannot have clean halves, since %a lives on. The second can.
define <4 x i32> @before_sse(<8 x i32> %a, <4 x i32> %b, ptr %to) #0 {
  %first = call <4 x i32> @llvm.x86.sha1msg1(<4 x i32> %b, <4 x i32> %b)
  store volatile <4 x i32> %first, ptr %to, align 32
  store volatile <8 x i32> %a, ptr %to, align 32
  %second = call <4 x i32> @llvm.x86.sha1msg2(<4 x i32> %first, <4 x i32> %b)
  ret <4 x i32> %second
}

define void @before_assembly(<8 x i32> %a) #0 {
  call void asm sideeffect "vpaddd $0, $0, $0", "x"(<8 x i32> %a)
  call void asm sideeffect "pause", ""()
  call void asm sideeffect "paddd %xmm1, %xmm1", "~{xmm1}"()
  ret void
}

declare void @plain()
declare i1 @test()
declare <8 x float> @wide(<8 x float>)
declare <4 x i32> @llvm.x86.sha1msg1(<4 x i32>, <4 x i32>)
declare <4 x i32> @llvm.x86.sha1msg2(<4 x i32>, <4 x i32>)
attributes #0 = { "target-features"="+avx2,+sha" }

; ---- expected
;     .balign 16
; before_calls:
;     testb $1, %sil
;     jne .L0_1
;     vbroadcastss .Lconstant0_0(%rip), %xmm0
;     vmovups %xmm0, (%rdi)
;     retq
; .L0_1:
;     pushq %rax
;     vbroadcastss .Lconstant0_0(%rip), %ymm0
;     vmovups %ymm0, (%rdi)
;     vzeroupper
;     callq plain@PLT
;     callq plain@PLT
;     addq $8, %rsp
;     retq
;     .balign 4
; .Lconstant0_0:
;     .long 7
;     .balign 64
; around_a_loop:
;     pushq %rbx
;     movq %rdi, %rbx
;     .balign 64,,24
; .L1_1:
;     vzeroupper
;     callq test@PLT
;     vbroadcastss .Lconstant1_0(%rip), %ymm0
;     vmovups %ymm0, (%rbx)
;     testb $1, %al
;     jne .L1_1
;     popq %rbx
;     vzeroupper
;     retq
;     .balign 4
; .Lconstant1_0:
;     .long 7
;     .balign 16
; passed_on:
;     subq $40, %rsp
;     vmovups %ymm0, (%rsp) # Spill
;     callq wide@PLT
;     vaddps (%rsp), %ymm0, %ymm0 # Reload
;     addq $40, %rsp
;     retq
;     .balign 16
; lower_half:
;     vzeroupper
;     retq
;     .balign 16
; before_sse:
;     vmovaps %xmm1, %xmm2
;     sha1msg1 %xmm1, %xmm2
;     vmovups %xmm2, (%rdi)
;     vmovups %ymm0, (%rdi)
;     vzeroupper
;     sha1msg2 %xmm1, %xmm2
;     vmovaps %xmm2, %xmm0
;     retq
;     .balign 16
; before_assembly:
;     vpaddd %ymm0, %ymm0, %ymm0
;     pause
;     vzeroupper
;     paddd %xmm1, %xmm1
;     retq
