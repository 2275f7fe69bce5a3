%pair = type { i32, [4 x i16] }
@table = global [8 x i64] zeroinitializer
declare zeroext i8 @narrow(i8 signext, ptr, double)
declare fastcc void @quick()
declare i32 @print(ptr, ...)
declare void @llvm.lifetime.start.p0(ptr)
attributes #0 = { nounwind }
!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!1, !1, i64 0}
!3 = !{!"branch_weights", i32 1, i32 9}

define i64 @usual(ptr %0, i32 %1, double %real) {
  %3 = alloca i32, align 4
  call void @llvm.lifetime.start.p0(ptr nonnull %3) #0
  %4 = load i32, ptr %0, align 4, !tbaa !2
  %5 = load i64, ptr @table, align 8, !noundef !0, !tbaa !2
  store i32 -1234567, ptr %3, align 2
  store ptr null, ptr %0, align 8, !tbaa !2
  %6 = getelementptr inbounds nuw %pair, ptr %0, i64 1, i32 1, i32 %4
  %7 = getelementptr inbounds [8 x i64], ptr @table, i64 0, i64 %5
  %.a-long$name_1 = getelementptr i8, ptr %7, i64 -12345678
  %8 = add nuw nsw i32 %4, 9999999
  %9 = sdiv exact i32 %8, %1
  %10 = or disjoint i32 %9, 10
  %11 = zext nneg i32 %10 to i64
  %12 = trunc nuw i64 %11 to i8
  %13 = tail call noundef zeroext i8 @narrow(i8 noundef signext %12, ptr noundef nonnull %6, double %real) #0
  %14 = call i32 (ptr, ...) @print(ptr %.a-long$name_1, i8 %13)
  call fastcc void @quick()
  %15 = fmul double %real, %real
  %16 = icmp samesign ult i32 %14, 100
  br i1 %16, label %17, label %exit, !prof !3

17:                                               ; preds = %2, %17
  %18 = phi i64 [ 0, %2 ], [ %20, %17 ]
  %19 = phi i1 [ true, %2 ], [ false, %17 ]
  %20 = select i1 %19, i64 %18, i64 123456
  %21 = icmp eq ptr %6, @table
  br i1 %21, label %17, label %22

22:                                               ; preds = %17
  %23 = fptosi double %15 to i64
  br label %exit

exit:                                             ; preds = %22, %2
  %1000 = phi i64 [ %23, %22 ], [ %11, %2 ]
  ret i64 %1000
}
