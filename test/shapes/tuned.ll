; With a target, shapes pass through every lane-wise operation. Column form stops where opt does.
; RUN: matrixopt -mtriple=x86_64-linux-gnu -passes='print<matrix-shapes>' -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --check-prefix=TUNED
; RUN: matrixopt -passes='print<matrix-shapes>' -disable-output %s 2>&1 | FileCheck %s --check-prefix=COLUMNS

define void @lanewise(<6 x double> %a, <6 x double> %b, ptr %C) {
; TUNED-LABEL: Shapes in @lanewise:
; TUNED-NEXT: 3x2: %t =
; TUNED-NEXT: 3x2: %scaled =
; TUNED-NEXT: 3x2: %is_less =
; TUNED-NEXT: 3x2: %least =
; TUNED-NEXT: 3x2: store
; COLUMNS-LABEL: Shapes in @lanewise:
; COLUMNS-NEXT: 3x2: %t =
; COLUMNS-NOT: 3x2
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %scaled = call <6 x double> @llvm.fmuladd.v6f64(<6 x double> %t, <6 x double> %b, <6 x double> %b)
  %is_less = fcmp olt <6 x double> %scaled, %b
  %least = select <6 x i1> %is_less, <6 x double> %scaled, <6 x double> %b
  store <6 x double> %least, ptr %C
  ret void
}

; A subscripted vector is a matrix even where no intrinsic says so.
define float @only_subscripted(ptr %A, i64 %i) {
; TUNED-LABEL: Shapes in @only_subscripted:
; TUNED-NEXT: 64x1: %a =
; COLUMNS-NOT: @only_subscripted
  %a = load <64 x float>, ptr %A, align 4
  %element = extractelement <64 x float> %a, i64 %i
  ret float %element
}
