; As LLVM 14 writes it: typed pointers, constant expressions, and an `i128` that is aligned to 8 bytes.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%struct.node = type { %struct.node*, i32 (%struct.node)*, [2 x %struct.holder]*, i128 }
%struct.holder = type { %struct.node, %struct.hidden* }
%struct.hidden = type opaque

@list = global %struct.node { %struct.node* @list, i32 (%struct.node)* null, [2 x %struct.holder]* null, i128 7 }, align 8
@byte = global i8* getelementptr (i8, i8* bitcast (%struct.node* @list to i8*), i64 24), align 8

define internal i32 @first(i32* nocapture readonly %0, ...) #0 {
  %2 = load i32, i32* %0, align 4
  ret i32 %2
}

define i1 @check_layout() {
  %1 = getelementptr inbounds %struct.node, %struct.node* @list, i32 0, i32 0
  %2 = load %struct.node*, %struct.node** %1, align 8
  %3 = getelementptr inbounds %struct.node, %struct.node* %2, i32 0, i32 3
  %4 = bitcast i128* %3 to i8*
  %5 = load i8*, i8** @byte, align 8
  %6 = icmp eq i8* %4, %5
  ret i1 %6
}

define i1 @check_constant_expressions() {
  %1 = call i32 (i8*, ...) bitcast (i32 (i32*, ...)* @first to i32 (i8*, ...)*)(i8* bitcast (i128* getelementptr inbounds (%struct.node, %struct.node* @list, i32 0, i32 3) to i8*))
  %2 = icmp eq i32 %1, select (i1 icmp ne (%struct.node* @list, %struct.node* null), i32 add (i32 3, i32 4), i32 0)
  ret i1 %2
}

attributes #0 = { argmemonly nounwind readonly "frame-pointer"="none" }
