; Each function whose name starts with `check` returns true.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%Outer = type { i8, %Inner, [3 x i16], i128 }
%Inner = type <{ i8, i32 }>
%"with spaces" = type { i1, <3 x i32> }

@outer = global %Outer { i8 -1, %Inner <{ i8 2, i32 3 }>, [3 x i16] [i16 4, i16 5, i16 6], i128 -18446744073709551617 }
@text = private constant [5 x i8] c"a\22\\};"
@"quoted name" = global ptr getelementptr inbounds (%Outer, ptr @outer, i64 0, i32 2, i64 2)
@spread = global [2 x ptr] [
  ptr @text,
  ptr null
]
@mask = global <4 x i1> <i1 true, i1 false, i1 true, i1 true>
@floats = global { half, float, x86_fp80, fp128 } { half 0xH3C00, float 0x7FF4000000000000, x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000013FFF000000000000 }
@second = alias i16, getelementptr (i8, ptr @outer, i64 8)

declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32)
declare i8 @llvm.scmp.i8.i32(i32, i32)
declare i8 @llvm.ucmp.i8.i32(i32, i32)
declare i8 @llvm.sshl.sat.i8(i8, i8)
declare i8 @llvm.ushl.sat.i8(i8, i8)
declare i1 @llvm.is.fpclass.f32(float, i32)
declare i1 @llvm.is.fpclass.f80(x86_fp80, i32)
declare i32 @llvm.vector.reduce.smin.v3i32(<3 x i32>)
declare float @llvm.vector.reduce.fadd.v2f32(float, <2 x float>)
declare i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1>, i1)
declare <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr>, <2 x i1>, <2 x i32>)
declare void @llvm.masked.store.v2i32.p0(<2 x i32>, ptr, <2 x i1>)
declare ptr @llvm.ptrmask.p0.i64(ptr, i64)
declare void @llvm.memset.p0.i32(ptr, i8, i32, i1)
declare void @llvm.assume(i1)
declare void @llvm.trap()

define { i8, [2 x i32] } @swap([2 x i32] %pair, {} %nothing, i8) {
  %a = extractvalue [2 x i32] %pair, 0
  %b = extractvalue [2 x i32] %pair, 1
  %2 = insertvalue { i8, [2 x i32] } poison, i8 %0, 0
  %3 = insertvalue { i8, [2 x i32] } %2, i32 %b, 1, 0
  %4 = insertvalue { i8, [2 x i32] } %3, i32 %a, 1, 1
  ret { i8, [2 x i32] } %4
}

define i1 @check_aggregates() {
entry:
  %slot = alloca { i8, [2 x i32] }
  br label %loop
loop:
  %pair = phi [2 x i32] [ [i32 1, i32 2], %entry ], [ %inner, %loop ]
  %round = phi i8 [ 0, %entry ], [ %next, %loop ]
  %all = call { i8, [2 x i32] } @swap([2 x i32] %pair, {} zeroinitializer, i8 %round)
  %inner = extractvalue { i8, [2 x i32] } %all, 1
  %next = add nuw nsw i8 %round, 1
  %done = icmp eq i8 %next, 3
  br i1 %done, label %exit, label %loop
exit:
  %chosen = select i1 %done, { i8, [2 x i32] } %all, { i8, [2 x i32] } zeroinitializer
  store { i8, [2 x i32] } %chosen, ptr %slot
  %at = getelementptr i8, ptr %slot, i32 4
  %both = load i64, ptr %at, align 4
  %ok = icmp eq i64 %both, 4294967298
  ret i1 %ok
}

define i1 @check_blocks_out_of_order() {
  br label %last
"the middle":
  %sum = add i32 %early, 1
  br label %"the end"
dead:
  %self = add i32 %self, 1
  br label %"the end"
"the end":
  %joined = phi i32 [ %sum, %"the middle" ], [ %self, %dead ]
  %ok = icmp eq i32 %joined, 4
  ret i1 %ok
last:
  %early = load i32, ptr getelementptr (%Outer, ptr @outer, i64 0, i32 1, i32 1), align 1
  br label %"the middle"
}

define i1 @check_repeated_edges() {
  %1 = load i8, ptr @outer
  switch i8 %1, label %4 [
    i8 7, label %2
    i8 -1, label %2
    i8 3, label %4
  ]
2:
  %3 = phi i1 [ true, %0 ], [ true, %0 ]
  br i1 %3, label %4, label %4
4:
  %900000 = phi i1 [ false, %0 ], [ false, %0 ], [ %3, %2 ], [ %3, %2 ]
  ret i1 %900000
}

define i1 @check_addresses() {
  %i = load i8, ptr @outer
  %last = load ptr, ptr @"quoted name"
  %before = getelementptr inbounds i16, ptr %last, i8 %i
  %a = icmp eq ptr %before, @second
  %wide = getelementptr %Outer, ptr @outer, i64 0, i32 3
  %bits = load i128, ptr %wide
  %high = ashr i128 %bits, 64
  %b = icmp eq i128 %high, -2
  %size = ptrtoint ptr getelementptr (%"with spaces", ptr null, i32 1) to i8
  %c = icmp eq i8 %size, 32
  %odd = getelementptr i8, ptr @outer, i64 7
  %even = call ptr @llvm.ptrmask.p0.i64(ptr %odd, i64 -16)
  %d = icmp eq ptr %even, @outer
  %ab = and i1 %a, %b
  %cd = and i1 %c, %d
  %ok = and i1 %ab, %cd
  ret i1 %ok
}

define i1 @check_data() {
  %string = load ptr, ptr @spread
  %letters = load i40, ptr %string, align 1
  %a = icmp eq i40 %letters, u0x3B7D5C2261
  %lanes = load i8, ptr @mask
  %b = icmp eq i8 %lanes, 13
  %nan = load i32, ptr getelementptr (i8, ptr @floats, i64 4)
  %c = icmp eq i32 %nan, u0x7FA00000
  %quad = load i64, ptr getelementptr (i8, ptr @floats, i64 32)
  %d = icmp eq i64 %quad, 1
  %extended = load x86_fp80, ptr getelementptr (i8, ptr @floats, i64 16)
  %one = fptrunc x86_fp80 %extended to double
  %e = fcmp oeq double %one, 1.000000e+00
  %ab = and i1 %a, %b
  %cd = and i1 %c, %d
  %abcd = and i1 %ab, %cd
  %ok = and i1 %abcd, %e
  ret i1 %ok
}

define i1 @check_integer_intrinsics() {
  %sum = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 2147483647, i32 1)
  %a = extractvalue { i32, i1 } %sum, 1
  %less = call i8 @llvm.scmp.i8.i32(i32 -1, i32 1)
  %more = call i8 @llvm.ucmp.i8.i32(i32 -1, i32 1)
  %low = call i8 @llvm.sshl.sat.i8(i8 -65, i8 1)
  %high = call i8 @llvm.ushl.sat.i8(i8 65, i8 2)
  %v0 = insertelement <4 x i8> poison, i8 %less, i64 0
  %v1 = insertelement <4 x i8> %v0, i8 %more, i64 1
  %v2 = insertelement <4 x i8> %v1, i8 %low, i64 2
  %v3 = insertelement <4 x i8> %v2, i8 %high, i64 3
  %all = bitcast <4 x i8> %v3 to i32
  %b = icmp eq i32 %all, u0xFF8001FF
  call void @llvm.assume(i1 true) [ "align"(ptr @outer, i64 16) ]
  %ok = and i1 %a, %b
  ret i1 %ok
}

define i1 @check_float_classes() {
  %a = call i1 @llvm.is.fpclass.f32(float -0.0, i32 32)
  %b = call i1 @llvm.is.fpclass.f32(float 0x36A0000000000000, i32 144)
  %c = call i1 @llvm.is.fpclass.f32(float 0x7FF4000000000000, i32 1)
  %d = call i1 @llvm.is.fpclass.f80(x86_fp80 0xKFFFF8000000000000000, i32 4)
  %w = call i1 @llvm.is.fpclass.f32(float 0.0, i32 959)
  %x = call i1 @llvm.is.fpclass.f32(float 0xFFF8000000000000, i32 1021)
  %y = call i1 @llvm.is.fpclass.f80(x86_fp80 0xK7FFF8000000000000000, i32 507)
  %ab = and i1 %a, %b
  %cd = and i1 %c, %d
  %wx = or i1 %w, %x
  %all = and i1 %ab, %cd
  %any = or i1 %wx, %y
  %ok = icmp ugt i1 %all, %any
  ret i1 %ok
}

define i1 @check_vectors() {
  %mixed = shufflevector <2 x i32> <i32 5, i32 -7>, <2 x i32> splat (i32 9), <3 x i32> <i32 3, i32 1, i32 0>
  %least = call i32 @llvm.vector.reduce.smin.v3i32(<3 x i32> %mixed)
  %a = icmp eq i32 %least, -7
  %total = call float @llvm.vector.reduce.fadd.v2f32(float 1.0, <2 x float> <float 2.0, float 4.0>)
  %b = fcmp oeq float %total, 7.0
  %ok = and i1 %a, %b
  ret i1 %ok
}

define i1 @check_first_set_lane() {
  %second = call i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1> <i1 false, i1 true, i1 false, i1 true>, i1 true)
  %a = icmp eq i64 %second, 1
  %none = call i64 @llvm.experimental.cttz.elts.i64.v4i1(<4 x i1> zeroinitializer, i1 false)
  %b = icmp eq i64 %none, 4
  %ok = and i1 %a, %b
  ret i1 %ok
}

define i1 @check_masked_lanes_are_not_touched() {
  %slot = alloca i32
  call void @llvm.masked.store.v2i32.p0(<2 x i32> <i32 1, i32 2>, ptr align 4 %slot, <2 x i1> <i1 true, i1 false>)
  %addresses = getelementptr i32, ptr %slot, <2 x i64> <i64 1000000, i64 0>
  %lanes = call <2 x i32> @llvm.masked.gather.v2i32.v2p0(<2 x ptr> align 4 %addresses, <2 x i1> <i1 false, i1 true>, <2 x i32> splat (i32 3))
  %bits = bitcast <2 x i32> %lanes to i64
  %ok = icmp eq i64 %bits, 4294967299
  ret i1 %ok
}

define i1 @check_atomics_on_dynamic_stack() {
  %count = load i8, ptr @text
  %bytes = alloca i16, i8 %count, align 4
  call void @llvm.memset.p0.i32(ptr align 4 %bytes, i8 1, i32 194, i1 false)
  %old = atomicrmw sub ptr %bytes, i16 2 acq_rel
  %failed = cmpxchg ptr %bytes, i16 %old, i16 0 monotonic acquire
  %done = cmpxchg weak volatile ptr %bytes, i16 255, i16 9 syncscope("singlethread") seq_cst monotonic, align 2
  fence release
  %no = extractvalue { i16, i1 } %failed, 1
  %yes = extractvalue { i16, i1 } %done, 1
  %ok = icmp ugt i1 %yes, %no
  ret i1 %ok
}

define i1 @check_code_after_a_trap() {
entry:
  %byte = load i8, ptr @text
  %bad = icmp eq i8 %byte, 0
  br i1 %bad, label %stop, label %join
stop:
  call void @llvm.trap()
  %never = xor i1 %bad, true
  br label %join
join:
  %ok = phi i1 [ %never, %stop ], [ true, %entry ]
  ret i1 %ok
}

define i1 @check_computed_goto() {
  %byte = load i8, ptr @text
  %letter = icmp eq i8 %byte, 97
  %target = select i1 %letter, ptr blockaddress(@check_computed_goto, %yes), ptr blockaddress(@check_computed_goto, %nowhere)
  indirectbr ptr %target, [label %no, label %yes, label %no]
no:
  ret i1 false
nowhere:
  unreachable
yes:
  ret i1 true
}
