; Valid IR that is seldom seen, and that must pass through.
source_filename = "unusual.ll"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128-ni:7"
target triple = "x86_64-unknown-linux-gnu"

module asm ".globl marker"

%0 = type { i32, %"a b" }
%"a b" = type <{ i8, [2 x x86_fp80] }>
%hidden = type opaque

$group = comdat any

@text = private unnamed_addr constant [4 x i8] c"a;\22\00", align 1
@table = internal constant { ptr, i64 } { ptr getelementptr inbounds (i8, ptr @text, i64 1), i64 sub (i64 ptrtoint (ptr @text to i64), i64 4) }, section ".x", comdat($group)
@local = thread_local(initialexec) addrspace(1) global i128 -170141183460469231731687303715884105728
@"名前" = weak_odr global <2 x half> <half 0xH3C00, half 0xH0000>, !note !0
@other = alias i8, ptr @text
@0 = external global %hidden

declare i32 @personality(...)
declare !note !0 void @may_throw(ptr byval(%0) align 8, ...) #0

define linkonce_odr hidden cc 10 i32 @unwinds(ptr %0, i1) unnamed_addr #0 section ".text.a" comdat($group) align 16 prefix { i32 } { i32 1 } personality ptr @personality !note !0 {
  invoke void (ptr, ...) @may_throw(ptr byval(%0) align 8 %0, fp128 0xL00000000000000003FFF000000000000) [ "deopt"(i1 %1, i32 7) ]
          to label %3 unwind label %"landing pad"

3:
  %4 = atomicrmw volatile add ptr %0, i32 1 syncscope("singlethread") seq_cst, align 4
  %5 = cmpxchg weak ptr %0, i32 %4, i32 2 acq_rel monotonic, align 4, !note !{i32 1}
  fence acquire
  load atomic i32, ptr %0 unordered, align 4
  %7 = extractvalue { i32, i1 } %5, 0
  ret i32 %7

"landing pad":
  %caught = landingpad { ptr, i32 }
          cleanup
          catch ptr @text
          filter [0 x ptr] zeroinitializer
  resume { ptr, i32 } %caught
}

define <4 x i32> @vectors(<4 x i32> %x, <vscale x 2 x ptr> %pointers, ptr %list, target("spirv.Event") %event) {
entry:
  %sum = add <4 x i32> %x, splat (i32 1)
  %mixed = shufflevector <4 x i32> %sum, <4 x i32> <i32 1, i32 undef, i32 poison, i32 u0xFF>, <4 x i32> zeroinitializer
  %each = getelementptr %0, <vscale x 2 x ptr> %pointers, i64 1, i32 1
  %next = va_arg ptr %list, i32
  %cycles = tail call { i32, i32 } asm sideeffect inteldialect "rdtsc", "={ax},={dx}"() nounwind
  %rest = frem fast double 1.0e+00, -0.5
  indirectbr ptr blockaddress(@vectors, %"1"), [label %"1"]

"1":
  callbr void asm "", "!i"()
          to label %done [label %done]

done:
  ret <4 x i32> %mixed
}

attributes #0 = { noinline alignstack=16 uwtable(sync) "frame-pointer"="all" "flag" }

!named = !{!0, !1}
!0 = !{!"note", null, ptr @text}
!1 = distinct !{!1, !DIExpression(DW_OP_plus_uconst, 3)}
