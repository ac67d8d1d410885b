; A shuffle straight from two volatile loads can hang LLVM's AVX back end, so each is fenced.
; RUN: matrixopt -mtriple=x86_64 -mcpu=sandybridge %s | FileCheck %s

; CHECK:      [[COLUMN:%.+]] = load volatile <4 x double>
; CHECK-NEXT: @llvm.arithmetic.fence.v4f64(<4 x double> [[COLUMN]])
define void @transpose(ptr %from, i64 %stride, ptr %to) {
  %m = call <10 x double> @llvm.matrix.column.major.load(ptr %from, i64 %stride, i1 true, i32 5, i32 2)
  %t = call <10 x double> @llvm.matrix.transpose(<10 x double> %m, i32 5, i32 2)
  store <10 x double> %t, ptr %to, align 8
  ret void
}
