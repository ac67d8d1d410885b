; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; Two transposes become one. Every operation keeps its flags.
; RUN: matrixopt -passes=matrix-transposes %s | FileCheck %s --match-full-lines

; A 2x3 Aᵀ by a 3x4 Bᵀ is the transpose of the 4x2 B·A.
define <8 x double> @product(<6 x double> %a, <12 x double> %b) {
; CHECK-LABEL: define <8 x double> @product(<6 x double> %a, <12 x double> %b) {
; CHECK-NEXT:   [[TMP1:%.+]] = call fast <8 x double> @llvm.matrix.multiply.v8f64.v12f64.v6f64(<12 x double> %b, <6 x double> %a, i32 4, i32 3, i32 2)
; CHECK-NEXT:   [[TMP2:%.+]] = call <8 x double> @llvm.matrix.transpose.v8f64(<8 x double> [[TMP1]], i32 4, i32 2)
; CHECK-NEXT:   ret <8 x double> [[TMP2]]
; CHECK-NEXT: }
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  %b.t = call <12 x double> @llvm.matrix.transpose.v12f64(<12 x double> %b, i32 4, i32 3)
  %c = call fast <8 x double> @llvm.matrix.multiply.v8f64.v6f64.v12f64(<6 x double> %a.t, <12 x double> %b.t, i32 2, i32 3, i32 4)
  ret <8 x double> %c
}

define <6 x double> @difference(<6 x double> %a, <6 x double> %b) {
; CHECK-LABEL: define <6 x double> @difference(<6 x double> %a, <6 x double> %b) {
; CHECK-NEXT:   [[MFSUB:%.+]] = fsub nnan ninf <6 x double> %a, %b
; CHECK-NEXT:   [[MFSUB_T:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> [[MFSUB]], i32 2, i32 3)
; CHECK-NEXT:   ret <6 x double> [[MFSUB_T]]
; CHECK-NEXT: }
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %b.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %b, i32 2, i32 3)
  %difference = fsub nnan ninf <6 x double> %a.t, %b.t
  ret <6 x double> %difference
}

define <6 x i32> @three_integer_terms(<6 x i32> %a, <6 x i32> %b, <6 x i32> %c) {
; CHECK-LABEL: define <6 x i32> @three_integer_terms(<6 x i32> %a, <6 x i32> %b, <6 x i32> %c) {
; CHECK-NEXT:   [[MADD:%.+]] = add nuw <6 x i32> %a, %b
; CHECK-NEXT:   [[MADD1:%.+]] = add nsw <6 x i32> [[MADD]], %c
; CHECK-NEXT:   [[MADD_T:%.+]] = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> [[MADD1]], i32 2, i32 3)
; CHECK-NEXT:   ret <6 x i32> [[MADD_T]]
; CHECK-NEXT: }
  %a.t = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %a, i32 2, i32 3)
  %b.t = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %b, i32 2, i32 3)
  %c.t = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %c, i32 2, i32 3)
  %two = add nuw <6 x i32> %a.t, %b.t
  %three = add nsw <6 x i32> %two, %c.t
  ret <6 x i32> %three
}
