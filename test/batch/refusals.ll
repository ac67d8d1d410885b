; A remark says what stops a loop from being batched.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell -passes=matrix-batch -pass-remarks=matrix -pass-remarks-missed=matrix -disable-output %s 2>&1 | FileCheck %s

; CHECK: loop not batched: a trip reads what an earlier one has written
define void @dependence(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr [9 x float], ptr %p, i64 %i
  %a = load <9 x float>, ptr %at, align 4
  %m = call <9 x float> @llvm.matrix.multiply(<9 x float> %a, <9 x float> %a, i32 3, i32 3, i32 3)
  %ahead = getelementptr [9 x float], ptr %at, i64 1
  store <9 x float> %m, ptr %ahead, align 4
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK: loop not batched: each trip needs a result of the one before, and it is not a sum
define void @chain(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi <9 x float> [ splat (float 1.0), %entry ], [ %m, %loop ]
  %at = getelementptr [9 x float], ptr %p, i64 %i
  %a = load <9 x float>, ptr %at, align 4
  %m = call <9 x float> @llvm.matrix.multiply(<9 x float> %a, <9 x float> %old, i32 3, i32 3, i32 3)
  store <9 x float> %m, ptr %at, align 4
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK: loop not batched: it calls @report, which may have effects
define void @call(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr [9 x float], ptr %p, i64 %i
  %a = load <9 x float>, ptr %at, align 4
  %m = call <9 x float> @llvm.matrix.multiply(<9 x float> %a, <9 x float> %a, i32 3, i32 3, i32 3)
  store <9 x float> %m, ptr %at, align 4
  call void @report()
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK: loop not batched: it would not pay
define void @too_little_work(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr [9 x float], ptr %p, i64 %i
  %a = load <9 x float>, ptr %at, align 4
  %m = call <9 x float> @llvm.matrix.transpose(<9 x float> %a, i32 1, i32 9)
  %to = getelementptr [11 x float], ptr @out, i64 %i
  store <9 x float> %m, ptr %to, align 4
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK: loop not batched: the function is optimised for size
define void @small(ptr %p, i64 %n) optsize {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr [9 x float], ptr %p, i64 %i
  %a = load <9 x float>, ptr %at, align 4
  %m = call <9 x float> @llvm.matrix.multiply(<9 x float> %a, <9 x float> %a, i32 3, i32 3, i32 3)
  store <9 x float> %m, ptr %at, align 4
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK: loop not batched: it is vectorised already, or a pragma forbids it
define void @pragma(ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr [9 x float], ptr %p, i64 %i
  %a = load <9 x float>, ptr %at, align 4
  %m = call <9 x float> @llvm.matrix.multiply(<9 x float> %a, <9 x float> %a, i32 3, i32 3, i32 3)
  store <9 x float> %m, ptr %at, align 4
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !llvm.loop !0
exit:
  ret void
}

@out = external global [0 x float]
declare void @report()

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.width", i32 1}
