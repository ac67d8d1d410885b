; None of these chains may be reordered, or would gain by it.
; RUN: matrixopt -passes=verify %s -o %t
; RUN: matrixopt -passes=matrix-chains %s | diff %t -

define <8 x double> @no_reassoc(<64 x double> %a, <64 x double> %b, <8 x double> %v) {
  %ab = call contract <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %a, <64 x double> %b, i32 8, i32 8, i32 8)
  %abv = call contract <8 x double> @llvm.matrix.multiply.v8f64.v64f64.v8f64(<64 x double> %ab, <8 x double> %v, i32 8, i32 8, i32 1)
  ret <8 x double> %abv
}

define <8 x double> @only_outer_reassoc(<64 x double> %a, <64 x double> %b, <8 x double> %v) {
  %ab = call <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %a, <64 x double> %b, i32 8, i32 8, i32 8)
  %abv = call reassoc <8 x double> @llvm.matrix.multiply.v8f64.v64f64.v8f64(<64 x double> %ab, <8 x double> %v, i32 8, i32 8, i32 1)
  ret <8 x double> %abv
}

define <8 x double> @only_inner_reassoc(<64 x double> %a, <64 x double> %b, <8 x double> %v) {
  %ab = call reassoc <64 x double> @llvm.matrix.multiply.v64f64.v64f64.v64f64(<64 x double> %a, <64 x double> %b, i32 8, i32 8, i32 8)
  %abv = call <8 x double> @llvm.matrix.multiply.v8f64.v64f64.v8f64(<64 x double> %ab, <8 x double> %v, i32 8, i32 8, i32 1)
  ret <8 x double> %abv
}

define <8 x i32> @inner_has_another_user(<64 x i32> %a, <64 x i32> %b, <8 x i32> %v, ptr %C) {
  %ab = call <64 x i32> @llvm.matrix.multiply.v64i32.v64i32.v64i32(<64 x i32> %a, <64 x i32> %b, i32 8, i32 8, i32 8)
  store <64 x i32> %ab, ptr %C
  %abv = call <8 x i32> @llvm.matrix.multiply.v8i32.v64i32.v8i32(<64 x i32> %ab, <8 x i32> %v, i32 8, i32 8, i32 1)
  ret <8 x i32> %abv
}

define <8 x i32> @inner_is_outside_the_loop(<64 x i32> %a, <64 x i32> %b, <8 x i32> %start, i1 %again) {
entry:
  %ab = call <64 x i32> @llvm.matrix.multiply.v64i32.v64i32.v64i32(<64 x i32> %a, <64 x i32> %b, i32 8, i32 8, i32 8)
  br label %loop
loop:
  %v = phi <8 x i32> [ %start, %entry ], [ %abv, %loop ]
  %abv = call <8 x i32> @llvm.matrix.multiply.v8i32.v64i32.v8i32(<64 x i32> %ab, <8 x i32> %v, i32 8, i32 8, i32 1)
  br i1 %again, label %loop, label %exit
exit:
  ret <8 x i32> %abv
}

; The 8x8 product is read as 16x4.
define <16 x i32> @shape_conflict(<64 x i32> %a, <64 x i32> %b, <4 x i32> %v) {
  %ab = call <64 x i32> @llvm.matrix.multiply.v64i32.v64i32.v64i32(<64 x i32> %a, <64 x i32> %b, i32 8, i32 8, i32 8)
  %abv = call <16 x i32> @llvm.matrix.multiply.v16i32.v64i32.v4i32(<64 x i32> %ab, <4 x i32> %v, i32 16, i32 4, i32 1)
  ret <16 x i32> %abv
}

define <16 x i32> @every_order_costs_the_same(<16 x i32> %a, <16 x i32> %b, <16 x i32> %c) {
  %ab = call <16 x i32> @llvm.matrix.multiply.v16i32.v16i32.v16i32(<16 x i32> %a, <16 x i32> %b, i32 4, i32 4, i32 4)
  %abc = call <16 x i32> @llvm.matrix.multiply.v16i32.v16i32.v16i32(<16 x i32> %ab, <16 x i32> %c, i32 4, i32 4, i32 4)
  ret <16 x i32> %abc
}
