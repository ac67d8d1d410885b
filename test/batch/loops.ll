; Loops that are batched: the work is on vectors of trips, and the original loop stays behind it.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell -passes=matrix-batch %s | FileCheck %s

; CHECK-LABEL: @checks_overlap(
; CHECK: {{^}}batch:
; CHECK: icmp ult i64 {{.*}}, 8
; CHECK: {{^}}batch.check:
; CHECK: icmp ult i64
; CHECK: {{^}}batch.group:
; CHECK: fmul <8 x float>
; CHECK: {{^}}batch.done:
; CHECK: {{^}}loop:
; CHECK: @llvm.matrix.multiply
define void @checks_overlap(ptr %in, ptr %out, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %from = getelementptr [9 x float], ptr %in, i64 %i
  %a = load <9 x float>, ptr %from, align 4
  %square = call <9 x float> @llvm.matrix.multiply(<9 x float> %a, <9 x float> %a, i32 3, i32 3, i32 3)
  %cube = call <9 x float> @llvm.matrix.multiply(<9 x float> %square, <9 x float> %a, i32 3, i32 3, i32 3)
  %to = getelementptr [9 x float], ptr %out, i64 %i
  store <9 x float> %cube, ptr %to, align 4
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; Only the diagonal is needed, whose terms repeat, and the sum keeps its order: one add for each trip.
; CHECK-LABEL: @ordered_sum(
; CHECK-COUNT-6: fmul <8 x float>
; CHECK-NOT: fmul <8 x float>
; CHECK-COUNT-8: fadd <1 x float>
; CHECK: {{^}}batch.done:
define float @ordered_sum(ptr %in, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %sum = phi float [ 0.0, %entry ], [ %more, %loop ]
  %from = getelementptr [9 x float], ptr %in, i64 %i
  %a = load <9 x float>, ptr %from, align 4
  %p = call <9 x float> @llvm.matrix.multiply(<9 x float> %a, <9 x float> %a, i32 3, i32 3, i32 3)
  %x = extractelement <9 x float> %p, i64 0
  %y = extractelement <9 x float> %p, i64 4
  %z = extractelement <9 x float> %p, i64 8
  %xy = fadd float %x, %y
  %trace = fadd float %xy, %z
  %more = fadd float %sum, %trace
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !llvm.loop !0
exit:
  ret float %more
}

; A call is made once for each lane, and a failed square root leaves its group to the original loop.
; CHECK-LABEL: @calls(
; CHECK-COUNT-8: call float @sinf(
; CHECK: @llvm.sqrt.v8f32
; CHECK: @llvm.vector.reduce.or
; CHECK-NEXT: br i1 {{.*}}, label %batch.done
; CHECK: %trips.left = phi
define void @calls(ptr noalias %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr [4 x float], ptr %p, i64 %i
  %a = load <4 x float>, ptr %at, align 4
  %square = call <4 x float> @llvm.matrix.multiply(<4 x float> %a, <4 x float> %a, i32 2, i32 2, i32 2)
  %x = extractelement <4 x float> %square, i64 1
  %sine = call float @sinf(float %x)
  %root = call float @sqrtf(float %sine)
  %new = insertelement <4 x float> %square, float %root, i64 2
  store <4 x float> %new, ptr %at, align 4
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop, !llvm.loop !2
exit:
  ret void
}

declare float @sinf(float)
declare float @sqrtf(float)

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.vectorize.enable", i1 true}
!2 = distinct !{!2, !1}
