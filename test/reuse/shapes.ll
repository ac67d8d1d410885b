; RUN: matrixopt -passes=matrix-reuse,matrix-lower -verify-matrix-shapes -disable-output %s
; RUN: matrixopt -passes=matrix-reuse %s | FileCheck %s

; One load serving as both the row and the column would be a shape conflict that the input does not have.
define <1 x double> @row_times_column(ptr %p) {
; CHECK-LABEL: @row_times_column(
; CHECK: %row = load
; CHECK-NEXT: %column = load
  %row = load <3 x double>, ptr %p
  %column = load <3 x double>, ptr %p
  %dot = call <1 x double> @llvm.matrix.multiply(<3 x double> %row, <3 x double> %column, i32 1, i32 3, i32 1)
  ret <1 x double> %dot
}
