; Each of these would be more work after a rewrite, so nothing changes.
; RUN: matrixopt -passes=verify %s -o %t
; RUN: matrixopt -passes=matrix-transposes %s | diff %t -

define <6 x i32> @sum_would_need_two(<6 x i32> %a, <6 x i32> %b) {
  %sum = add <6 x i32> %a, %b
  %t = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %sum, i32 2, i32 3)
  ret <6 x i32> %t
}

define <4 x double> @factors_are_larger(<16 x double> %a, <16 x double> %b) {
  %c = call <4 x double> @llvm.matrix.multiply.v4f64.v16f64.v16f64(<16 x double> %a, <16 x double> %b, i32 2, i32 8, i32 2)
  %t = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %c, i32 2, i32 2)
  ret <4 x double> %t
}

define <4 x double> @product_has_another_user(<4 x double> %a, <4 x double> %b, ptr %C) {
  %a.t = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %a, i32 2, i32 2)
  %c = call <4 x double> @llvm.matrix.multiply.v4f64.v4f64.v4f64(<4 x double> %a.t, <4 x double> %b, i32 2, i32 2, i32 2)
  store <4 x double> %c, ptr %C
  %t = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %c, i32 2, i32 2)
  ret <4 x double> %t
}

define <6 x double> @terms_have_other_users(<6 x double> %a, <6 x double> %b, ptr %A, ptr %B) {
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 2, i32 3)
  store <6 x double> %a.t, ptr %A
  store <6 x double> %b.t, ptr %B
  %sum = fadd <6 x double> %a.t, %b.t
  ret <6 x double> %sum
}

define <64 x double> @result_is_larger(<16 x double> %a, <16 x double> %b) {
  %a.t = call <16 x double> @llvm.matrix.transpose.v16f64(<16 x double> %a, i32 2, i32 8)
  %b.t = call <16 x double> @llvm.matrix.transpose.v16f64(<16 x double> %b, i32 8, i32 2)
  %c = call <64 x double> @llvm.matrix.multiply.v64f64.v16f64.v16f64(<16 x double> %a.t, <16 x double> %b.t, i32 8, i32 2, i32 8)
  ret <64 x double> %c
}
