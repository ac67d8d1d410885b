; Even column form gives a large matrix loops, not one long vector for each column.
; RUN: matrixopt -passes=lower-matrix-intrinsics %s | FileCheck %s
; RUN: matrixopt -passes='lower-matrix-intrinsics<minimal>' %s | FileCheck %s

define void @product(ptr noalias %A, ptr noalias %B, ptr noalias %C) {
; CHECK-LABEL: @product(
; CHECK-NOT: <{{[0-9][0-9]+}} x double>
; CHECK: phi <{{[0-9]}} x double>
; CHECK-NOT: <{{[0-9][0-9]+}} x double>
  %a = load <10000 x double>, ptr %A, align 8
  %b = load <10000 x double>, ptr %B, align 8
  %c = call <10000 x double> @llvm.matrix.multiply.v10000f64.v10000f64.v10000f64(<10000 x double> %a, <10000 x double> %b, i32 100, i32 100, i32 100)
  store <10000 x double> %c, ptr %C, align 8
  ret void
}
