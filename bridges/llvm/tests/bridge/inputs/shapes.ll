; Loops in the kinds of control flow that splicing must cope with. shapes.c calls each function.
target datalayout = "e-m:e-i64:64-i128:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@weights = internal global [300 x i32] zeroinitializer

; Two edges enter, with different first values, and one block that is never reached.
define i64 @two_entries(i64 %n, ptr %a, ptr %b) {
entry:
  %odd = trunc i64 %n to i1
  br i1 %odd, label %loop, label %other
other:
  %shifted = getelementptr i32, ptr %a, i64 1
  switch i64 %n, label %loop [ i64 2, label %loop ]
never:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ 1, %other ], [ 1, %other ], [ 9, %never ], [ %next, %loop ]
  %p = phi ptr [ %b, %entry ], [ %shifted, %other ], [ %shifted, %other ], [ null, %never ], [ %q, %loop ]
  %x = load i32, ptr %p
  %y = mul i32 %x, 3
  store i32 %y, ptr %p
  %q = getelementptr inbounds i32, ptr %p, i64 1
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  %last = load i32, ptr %p
  %wide = zext i32 %last to i64
  %result = add i64 %wide, %next
  ret i64 %result
}

; The exit of one loop is the header of the next, which starts from its results. Values are numbered.
define i64 @back_to_back(i64 %0, ptr %1, ptr %2) {
  br label %4
4:
  %5 = phi i64 [ 0, %3 ], [ %10, %4 ]
  %6 = phi i32 [ 0, %3 ], [ %9, %4 ]
  %7 = getelementptr inbounds i32, ptr %1, i64 %5
  %8 = load i32, ptr %7
  %9 = add i32 %6, %8
  %10 = add nuw nsw i64 %5, 1
  %11 = icmp slt i64 %10, %0
  br i1 %11, label %4, label %12
12:
  %13 = phi i64 [ %10, %4 ], [ %14, %12 ]
  %14 = add nsw i64 %13, -1
  %15 = getelementptr inbounds i32, ptr %2, i64 %14
  store i32 %9, ptr %15
  %16 = icmp sgt i64 %14, 0
  br i1 %16, label %12, label %17
17:
  %18 = sext i32 %9 to i64
  ret i64 %18
}

; Both exits lead to one use of the index, with no phi on the way. Names need quotes.
define i64 @shared_exit(i64 %n, ptr %a, ptr %b) {
"0":
  br label %"the loop"
"the loop":
  %"índice" = phi i64 [ 0, %"0" ], [ %vp0.1, %latch ]
  %p = getelementptr inbounds i32, ptr %a, i64 %"índice"
  %x = load i32, ptr %p
  %found = icmp sgt i32 %x, 990
  br i1 %found, label %early, label %latch
latch:
  %vp0.1 = add nuw nsw i64 %"índice", 1
  %more = icmp slt i64 %vp0.1, %n
  br i1 %more, label %"the loop", label %exit
early:
  store i32 %x, ptr %b
  br label %exit
exit:
  ret i64 %"índice"
}

; A countable early exit leads straight into another loop, and both exits need the sum.
define i64 @exit_into_loop(i64 %n, ptr %a, ptr %b) {
entry:
  br label %first
first:
  %i = phi i64 [ 0, %entry ], [ %next, %latch ]
  %sum = phi i32 [ 0, %entry ], [ %added, %latch ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %added = add i32 %sum, %x
  %limit = icmp eq i64 %i, 150
  br i1 %limit, label %second, label %latch
latch:
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %first, label %exit
second:
  %j = phi i64 [ %i, %first ], [ %j.next, %second ]
  %q = getelementptr inbounds i32, ptr %b, i64 %j
  store i32 %added, ptr %q
  %j.next = add nuw nsw i64 %j, 1
  %j.more = icmp slt i64 %j.next, %n
  br i1 %j.more, label %second, label %exit
exit:
  %result = sext i32 %added to i64
  ret i64 %result
}

; Several cases of a switch leave for one block, and two blocks jump back.
define i64 @two_latches(i64 %n, ptr %a, ptr %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %body ], [ %next, %clear ]
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %i, %n
  br i1 %more, label %body, label %exit
body:
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %x = load i32, ptr %p
  %low = and i32 %x, 7
  switch i32 %low, label %loop [ i32 1, label %clear i32 6, label %clear ]
clear:
  store i32 0, ptr %p
  br label %loop
exit:
  ret i64 %next
}

; The result of the inner loop is carried round the outer one, and the inner latch leaves for the outer header.
define i64 @nested(i64 %n, ptr %a, ptr %b) {
entry:
  br label %outer
outer:
  %round = phi i32 [ 0, %entry ], [ %round.next, %inner ]
  %seed = phi i32 [ 1, %entry ], [ %mixed, %inner ]
  %round.next = add i32 %round, 1
  %again = icmp ult i32 %round, 3
  br i1 %again, label %inner, label %exit
inner:
  %i = phi i64 [ 0, %outer ], [ %next, %inner ]
  %state = phi i32 [ %seed, %outer ], [ %mixed, %inner ]
  %p = getelementptr inbounds i32, ptr getelementptr inbounds (i32, ptr @weights, i64 2), i64 %i
  %q = getelementptr inbounds i32, ptr %a, i64 %i
  %weight = load i32, ptr %p
  %x = load i32, ptr %q
  %y = add i32 %weight, %x
  %z = add i32 %y, %seed
  store i32 %y, ptr %p
  %mixed = xor i32 %state, %z
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %inner, label %outer
exit:
  %result = zext i32 %seed to i64
  ret i64 %result
}

define internal { i32, i32 } @halves(i32 %x) noinline nounwind willreturn memory(none) {
  %low = and i32 %x, 15
  %high = ashr i32 %x, 4
  %first = insertvalue { i32, i32 } poison, i32 %low, 0
  %both = insertvalue { i32, i32 } %first, i32 %high, 1
  ret { i32, i32 } %both
}

; Calls are made once for each lane.
define i64 @calls(i64 %n, ptr noalias %a, ptr noalias %b) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i32, ptr %a, i64 %i
  %q = getelementptr inbounds float, ptr %b, i64 %i
  %x = load i32, ptr %p
  %pair = tail call { i32, i32 } @halves(i32 noundef %x)
  %low = extractvalue { i32, i32 } %pair, 0
  %high = extractvalue { i32, i32 } %pair, 1
  %product = mul i32 %low, %high
  %float = sitofp i32 %product to float
  %rest = frem float %float, 7.0
  %sine = call float @llvm.sin.f32(float %rest)
  store float %sine, ptr %q
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %loop, label %exit
exit:
  ret i64 0
}

declare float @llvm.sin.f32(float)
