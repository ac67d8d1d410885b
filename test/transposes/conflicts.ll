; Each of these would be rewritten if its shapes agreed. They do not, so nothing changes.
; RUN: matrixopt -passes=verify %s -o %t
; RUN: matrixopt -passes=matrix-transposes %s | diff %t -

define <6 x double> @cancel(<6 x double> %a) {
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %tt = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %t, i32 2, i32 3)
  ret <6 x double> %tt
}

; The 2x4 product is transposed as a 4x2.
define <8 x double> @sink(<6 x double> %a, <12 x double> %b) {
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  %c = call <8 x double> @llvm.matrix.multiply.v8f64.v6f64.v12f64(<6 x double> %a.t, <12 x double> %b, i32 2, i32 3, i32 4)
  %t = call <8 x double> @llvm.matrix.transpose.v8f64(<8 x double> %c, i32 4, i32 2)
  ret <8 x double> %t
}

; The 3x2 %a.t is multiplied as a 2x3.
define <8 x double> @hoist_out_of_product(<6 x double> %a, <12 x double> %b) {
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %b.t = call <12 x double> @llvm.matrix.transpose.v12f64(<12 x double> %b, i32 4, i32 3)
  %c = call <8 x double> @llvm.matrix.multiply.v8f64.v6f64.v12f64(<6 x double> %a.t, <12 x double> %b.t, i32 2, i32 3, i32 4)
  ret <8 x double> %c
}

define <6 x double> @hoist_out_of_sum(<6 x double> %a, <6 x double> %b) {
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 3, i32 2)
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}
