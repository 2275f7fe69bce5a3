; With the Large System Extensions, an atomic update needs no loop.
;! targets: aarch64-linux-gnu

define i32 @release_count(ptr %p) #0 {
  %old = atomicrmw sub ptr %p, i32 1 release
  ret i32 %old
}

define i8 @acquire_bits(ptr %p, i8 %kept) #0 {
  %old = atomicrmw and ptr %p, i8 %kept acquire
  ret i8 %old
}

; A failure acquires too.
define i64 @exchange(i64 %expected, i64 %new, ptr %p) #0 {
  %pair = cmpxchg ptr %p, i64 %expected, i64 %new release acquire
  %old = extractvalue { i64, i1 } %pair, 0
  ret i64 %old
}

define i128 @exchange_pair(i128 %expected, i128 %new, ptr %p) #0 {
  %pair = cmpxchg ptr %p, i128 %expected, i128 %new seq_cst seq_cst
  %old = extractvalue { i128, i1 } %pair, 0
  ret i128 %old
}

attributes #0 = { "target-features"="+lse" }

; ---- expected
;     .balign 4
; release_count:
;     movz w8, #1
;     neg w8, w8
;     ldaddl w8, w0, [x0]
;     ret
;     .balign 4
; acquire_bits:
;     mvn w8, w1
;     ldclrab w8, w0, [x0]
;     ret
;     .balign 4
; exchange:
;     casal x0, x1, [x2]
;     ret
;     .balign 4
; exchange_pair:
;     caspal x0, x1, x2, x3, [x4]
;     ret
