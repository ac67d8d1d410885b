; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; RUN: matrixopt -passes=matrix-transposes %s | FileCheck %s --match-full-lines

define <6 x double> @twice(<6 x double> %a) {
; CHECK-LABEL: define <6 x double> @twice(<6 x double> %a) {
; CHECK-NEXT:   ret <6 x double> %a
; CHECK-NEXT: }
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %tt = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %t, i32 3, i32 2)
  ret <6 x double> %tt
}

define <6 x double> @three_times(<6 x double> %a) {
; CHECK-LABEL: define <6 x double> @three_times(<6 x double> %a) {
; CHECK-NEXT:   [[TTT:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
; CHECK-NEXT:   ret <6 x double> [[TTT]]
; CHECK-NEXT: }
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %tt = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %t, i32 3, i32 2)
  %ttt = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %tt, i32 2, i32 3)
  ret <6 x double> %ttt
}

define <6 x double> @inner_has_another_user(<6 x double> %a, ptr %C) {
; CHECK-LABEL: define <6 x double> @inner_has_another_user(<6 x double> %a, ptr %C) {
; CHECK-NEXT:   [[T:%.+]] = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
; CHECK-NEXT:   store <6 x double> [[T]], ptr %C, align 8
; CHECK-NEXT:   ret <6 x double> %a
; CHECK-NEXT: }
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  store <6 x double> %t, ptr %C, align 8
  %tt = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %t, i32 3, i32 2)
  ret <6 x double> %tt
}

; Neither moves a lane, so their disagreement does not matter.
define <6 x double> @row_and_column(<6 x double> %a) {
; CHECK-LABEL: define <6 x double> @row_and_column(<6 x double> %a) {
; CHECK-NEXT:   ret <6 x double> %a
; CHECK-NEXT: }
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 1, i32 6)
  %tt = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %t, i32 1, i32 6)
  ret <6 x double> %tt
}

define <6 x double> @splat(double %k) {
; CHECK-LABEL: define <6 x double> @splat(double %k) {
; CHECK-NEXT:   [[FIRST:%.+]] = insertelement <6 x double> poison, double %k, i64 0
; CHECK-NEXT:   [[SPLAT:%.+]] = shufflevector <6 x double> [[FIRST]], <6 x double> poison, <6 x i32> zeroinitializer
; CHECK-NEXT:   ret <6 x double> [[SPLAT]]
; CHECK-NEXT: }
  %first = insertelement <6 x double> poison, double %k, i64 0
  %splat = shufflevector <6 x double> %first, <6 x double> poison, <6 x i32> zeroinitializer
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %splat, i32 2, i32 3)
  ret <6 x double> %t
}
