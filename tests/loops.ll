; Two loops: `scale` vectorizes, and `collatz` cannot.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @scale(ptr noalias %out, ptr noalias %in, i32 %factor, i64 %n) #0 {
entry:
  %any = icmp sgt i64 %n, 0
  br i1 %any, label %body, label %done

body:
  %i = phi i64 [ 0, %entry ], [ %next, %body ]
  %from = getelementptr inbounds i32, ptr %in, i64 %i
  %x = load i32, ptr %from, align 4
  %product = mul i32 %x, %factor
  %to = getelementptr inbounds i32, ptr %out, i64 %i
  store i32 %product, ptr %to, align 4
  %next = add nuw nsw i64 %i, 1
  %more = icmp slt i64 %next, %n
  br i1 %more, label %body, label %done

done:
  ret void
}

define i32 @collatz(i32 %start) #0 {
entry:
  br label %body

body:
  %x = phi i32 [ %start, %entry ], [ %following, %body ]
  %steps = phi i32 [ 0, %entry ], [ %counted, %body ]
  %odd = trunc i32 %x to i1
  %triple = mul i32 %x, 3
  %up = add i32 %triple, 1
  %down = lshr i32 %x, 1
  %following = select i1 %odd, i32 %up, i32 %down
  %counted = add i32 %steps, 1
  %more = icmp ugt i32 %following, 1
  br i1 %more, label %body, label %done

done:
  ret i32 %counted
}

attributes #0 = { "target-cpu"="haswell" }
