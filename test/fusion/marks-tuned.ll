; With a target, whole expressions are marked to be computed inside their last operation.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes=matrix-fuse %s | FileCheck %s

define void @whole_expression(ptr %A, ptr %B, ptr %C) {
; CHECK-LABEL: @whole_expression(
; CHECK-NEXT: %a = {{.*}}, !matrixopt.fused
; CHECK-NEXT: %b = {{.*}}, !matrixopt.fused
; CHECK-NEXT: %c = {{.*}}, !matrixopt.fused
; CHECK-NEXT: %t = {{.*}}, !matrixopt.fused
; CHECK-NEXT: %product = {{.*}}, !matrixopt.fused
; CHECK-NEXT: %sum = {{.*}}, !matrixopt.fused
; CHECK-NEXT: %narrow = {{.*}}, !matrixopt.fused
; CHECK-NOT: !matrixopt.fused
  %a = call <64 x double> @llvm.matrix.column.major.load.v64f64.i64(ptr %A, i64 20, i1 false, i32 8, i32 8)
  %b = load <64 x double>, ptr %B
  %c = load <64 x double>, ptr %C
  %t = call <64 x double> @llvm.matrix.transpose.v64f64(<64 x double> %a, i32 8, i32 8)
  %product = call <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %t, <64 x double> %b, i32 8, i32 8, i32 8)
  %sum = fadd <64 x double> %c, %product
  %narrow = fptrunc <64 x double> %sum to <64 x float>
  call void @llvm.matrix.column.major.store.v64f32.i64(<64 x float> %narrow, ptr %C, i64 20, i1 false, i32 8, i32 8)
  ret void
}

define void @one_product_to_a_loop(<64 x double> %a, ptr %C) {
; CHECK-LABEL: @one_product_to_a_loop(
; CHECK-NEXT: %square = {{.*}}, i32 8){{$}}
; CHECK-NEXT: %cube = {{.*}}, !matrixopt.fused
  %square = call <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %a, <64 x double> %a, i32 8, i32 8, i32 8)
  %cube = call <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %square, <64 x double> %a, i32 8, i32 8, i32 8)
  store <64 x double> %cube, ptr %C
  ret void
}

; Reading a right factor across costs nothing, however many products do it.
define <64 x double> @shared_transpose(<64 x double> %a, ptr %B, ptr noalias %C) {
; CHECK-LABEL: @shared_transpose(
; CHECK: %t = {{.*}}, !matrixopt.fused
  %b = load <64 x double>, ptr %B
  %t = call <64 x double> @llvm.matrix.transpose.v64f64(<64 x double> %b, i32 8, i32 8)
  %first = call <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %a, <64 x double> %t, i32 8, i32 8, i32 8)
  %second = call <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %first, <64 x double> %t, i32 8, i32 8, i32 8)
  ret <64 x double> %second
}

define void @shared_product(<64 x double> %a, ptr %B, ptr %C) {
; CHECK-LABEL: @shared_product(
; CHECK-NOT: !matrixopt.fused
  %square = call <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %a, <64 x double> %a, i32 8, i32 8, i32 8)
  store <64 x double> %square, ptr %B
  store <64 x double> %square, ptr %C
  ret void
}

define void @never_into_a_loop(<64 x double> %a, ptr %C, i1 %again) {
; CHECK-LABEL: @never_into_a_loop(
; CHECK-NOT: !matrixopt.fused
entry:
  %square = call <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %a, <64 x double> %a, i32 8, i32 8, i32 8)
  br label %loop
loop:
  store <64 x double> %square, ptr %C
  br i1 %again, label %loop, label %exit
exit:
  ret void
}

define void @factor_overwritten_before_the_store(ptr %A, ptr %C) {
; CHECK-LABEL: @factor_overwritten_before_the_store(
; CHECK: %square = {{.*}}, i32 8){{$}}
  %a = load <64 x double>, ptr %A
  %square = call <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %a, <64 x double> %a, i32 8, i32 8, i32 8)
  store double 0.0, ptr %A
  store <64 x double> %square, ptr %C
  ret void
}
