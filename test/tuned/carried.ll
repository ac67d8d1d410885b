; A matrix that a loop carries keeps one layout, and stays in registers.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=x86-64-v4 %s | FileCheck %s

; Each column has a vector, so no shuffle takes a lane from the last trip's result.
; CHECK-LABEL: @chain(
; CHECK-COUNT-3: phi <4 x double>
; CHECK-NOT: shufflevector {{.*}}, <4 x double> %
; CHECK: br i1
define void @chain(<9 x double> %start, ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = phi <9 x double> [ %start, %entry ], [ %new, %loop ]
  %at = getelementptr [9 x double], ptr %p, i64 %i
  %a = load <9 x double>, ptr %at, align 8
  %new = call <9 x double> @llvm.matrix.multiply(<9 x double> %old, <9 x double> %a, i32 3, i32 3, i32 3)
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  store <9 x double> %new, ptr %p, align 8
  ret void
}

; CHECK-LABEL: @through_memory(
; CHECK: {{^}}loop:
; CHECK: phi <8 x double>
; CHECK-NOT: store
; CHECK: br i1
; CHECK: store <8 x double>
define void @through_memory(ptr noalias %c, ptr %p, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %old = call <16 x double> @llvm.matrix.column.major.load(ptr %c, i64 8, i1 false, i32 8, i32 2)
  %at = getelementptr [4 x double], ptr %p, i64 %i
  %a = load <4 x double>, ptr %at, align 8
  %new = call <16 x double> @llvm.matrix.multiply(<16 x double> %old, <4 x double> %a, i32 8, i32 2, i32 2)
  call void @llvm.matrix.column.major.store(<16 x double> %new, ptr %c, i64 8, i1 false, i32 8, i32 2)
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
