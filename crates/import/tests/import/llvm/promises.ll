; Each promise about memory that is kept, and those like them that must not be.

declare void @llvm.experimental.noalias.scope.decl(metadata)
declare void @llvm.assume(i1)
declare noalias ptr @make(i64) allockind("alloc,uninitialized") "alloc-family"="own"
declare noalias ptr @grow(ptr allocptr, i64) allockind("realloc") "alloc-family"="own"
declare void @drop(ptr allocptr captures(address)) allockind("free") "alloc-family"="own"
declare ptr @_Znwm(i64) nobuiltin
declare void @show(ptr captures(address, read_provenance), ptr captures(ret: address, provenance), ptr captures(none))

define range(i8 -1, 2) i8 @values(ptr dereferenceable(16) dead_on_return %p, ptr dereferenceable_or_null(4) dead_on_unwind %q) {
  %tag = load i8, ptr %p, align 1, !range !0, !noundef !1
  %maybe = load i16, ptr %p, align 2, !range !2
  %holes = load i32, ptr %p, align 4, !range !3, !noundef !1
  %some = load ptr, ptr %p, align 8, !nonnull !1, !noundef !1, !invariant.load !1
  %poison = load ptr, ptr %q, align 8, !nonnull !1
  %large = load ptr, ptr %some, align 8, !dereferenceable !4
  %any = load ptr, ptr %large, align 8, !dereferenceable_or_null !4
  %replaceable = call ptr @_Znwm(i64 1)
  %elidable = call ptr @_Znwm(i64 2) builtin
  ret i8 %tag
}

define void @scopes(ptr %p, ptr %q) {
  call void @llvm.experimental.noalias.scope.decl(metadata !8)
  br label %again
again:
  call void @llvm.experimental.noalias.scope.decl(metadata !9)
  store i8 1, ptr %p, align 1, !alias.scope !8, !noalias !9
  store i8 2, ptr %q, align 1, !alias.scope !10
  store i8 3, ptr %q, align 1, !alias.scope !9, !noalias !12
  br label %again
}

define ptr @at_zero(ptr dereferenceable(64) %p, i1 %holds) null_pointer_is_valid {
  call void @llvm.assume(i1 %holds)
  call void @llvm.assume(i1 true) [ "align"(ptr %p, i64 8) ]
  %q = getelementptr inbounds i8, ptr %p, i64 40
  ret ptr %q
}

!0 = !{i8 -1, i8 2}
!1 = !{}
!2 = !{i16 0, i16 2}
!3 = !{i32 0, i32 2, i32 5, i32 8}
!4 = !{i64 24}
!5 = distinct !{!5, !"domain"}
!6 = distinct !{!6, !5, !"first"}
!7 = distinct !{!7, !5, !"second"}
!8 = !{!6}
!9 = !{!7}
!10 = !{!6, !7}
!11 = distinct !{!11, !5, !"undeclared"}
!12 = !{!6, !11}
