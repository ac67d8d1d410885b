; Products leave out the terms with a known zero. Unless flags allow it, that is checked at run time.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -mcpu=haswell -passes=matrix-elements -force-fuse-matrix %s | FileCheck %s

; A diagonal factor scales columns. The other factor must be finite, and no result may be -0.
; CHECK-LABEL: @checked(
; CHECK-COUNT-4: fmul <4 x double>
; CHECK-NOT: fmul
; CHECK: fcmp uno
; CHECK: -9223372036854775808
; CHECK: br i1 {{.*}}, label %region.original
; CHECK: region.original:
; CHECK: @llvm.matrix.multiply
define void @checked(ptr %a, ptr %out, double %d) {
  %m = load <16 x double>, ptr %a
  %d0 = insertelement <16 x double> zeroinitializer, double %d, i64 0
  %d1 = insertelement <16 x double> %d0, double 2.0, i64 5
  %d2 = insertelement <16 x double> %d1, double 3.0, i64 10
  %d3 = insertelement <16 x double> %d2, double 4.0, i64 15
  %p = call <16 x double> @llvm.matrix.multiply(<16 x double> %m, <16 x double> %d3, i32 4, i32 4, i32 4)
  store <16 x double> %p, ptr %out
  ret void
}

@selector = private constant <{ [5 x double], [3 x double] }> <{ [5 x double] [double 1.0, double 0.0, double 0.0, double 0.0, double 0.0], [3 x double] [double 0.0, double 0.0, double 1.0] }>
@replaceable = weak constant [8 x double] zeroinitializer

; With nnan and nsz, a selector in a constant table is a copy.
; CHECK-LABEL: @unchecked(
; CHECK-NOT: fmul
; CHECK-NOT: br
; CHECK-NOT: @llvm.matrix.multiply
; CHECK: ret void
define void @unchecked(ptr %a, ptr %out) {
  %m = load <16 x double>, ptr %a
  %s = load <8 x double>, ptr @selector
  %p = call nnan nsz <8 x double> @llvm.matrix.multiply(<16 x double> %m, <8 x double> %s, i32 4, i32 4, i32 2)
  store <8 x double> %p, ptr %out
  ret void
}

; CHECK-LABEL: @weak_table(
; CHECK-NOT: region
; CHECK: @llvm.matrix.multiply
define void @weak_table(ptr %a, ptr %out) {
  %m = load <16 x double>, ptr %a
  %s = load <8 x double>, ptr @replaceable
  %p = call nnan nsz <8 x double> @llvm.matrix.multiply(<16 x double> %m, <8 x double> %s, i32 4, i32 4, i32 2)
  store <8 x double> %p, ptr %out
  ret void
}

; Integers need no check. This factor is a local variable, filled by memset and a loop.
; CHECK-LABEL: @integers(
; CHECK-NOT: br
; CHECK-COUNT-4: mul <4 x i32>
; CHECK-NOT: mul
; CHECK: ret void
define void @integers(ptr %a, ptr %out, i32 %d) {
entry:
  %local = alloca <16 x i32>
  call void @llvm.memset.p0.i64(ptr %local, i8 0, i64 64, i1 false)
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %at = getelementptr [5 x i32], ptr %local, i64 %i
  store i32 %d, ptr %at
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, 4
  br i1 %done, label %exit, label %loop
exit:
  %diagonal = load <16 x i32>, ptr %local
  %m = load <16 x i32>, ptr %a
  %p = call <16 x i32> @llvm.matrix.multiply(<16 x i32> %m, <16 x i32> %diagonal, i32 4, i32 4, i32 4)
  store <16 x i32> %p, ptr %out
  ret void
}

; CHECK-LABEL: @strict(
; CHECK-NOT: region
; CHECK: @llvm.matrix.multiply
define void @strict(ptr %a, ptr %out) strictfp {
  %m = load <16 x double>, ptr %a
  %s = load <8 x double>, ptr @selector
  %p = call <8 x double> @llvm.matrix.multiply(<16 x double> %m, <8 x double> %s, i32 4, i32 4, i32 2) strictfp
  store <8 x double> %p, ptr %out
  ret void
}
