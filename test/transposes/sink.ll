; NOTE: scripts/update_checks.py wrote the checks that match whole lines.
; A transpose sinks where it meets another, or a smaller matrix. Every operation keeps its flags.
; RUN: matrixopt -passes=matrix-transposes %s | FileCheck %s --match-full-lines

; (Aᵀ·B)ᵀ is Bᵀ·A.
define <8 x double> @product(<6 x double> %a, <12 x double> %b) {
; CHECK-LABEL: define <8 x double> @product(<6 x double> %a, <12 x double> %b) {
; CHECK-NEXT:   [[B_T:%.+]] = call <12 x double> @llvm.matrix.transpose.v12f64(<12 x double> %b, i32 3, i32 4)
; CHECK-NEXT:   [[MMUL:%.+]] = call nnan contract <8 x double> @llvm.matrix.multiply.v8f64.v12f64.v6f64(<12 x double> [[B_T]], <6 x double> %a, i32 4, i32 3, i32 2)
; CHECK-NEXT:   ret <8 x double> [[MMUL]]
; CHECK-NEXT: }
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  %c = call nnan contract <8 x double> @llvm.matrix.multiply.v8f64.v6f64.v12f64(<6 x double> %a.t, <12 x double> %b, i32 2, i32 3, i32 4)
  %t = call <8 x double> @llvm.matrix.transpose.v8f64(<8 x double> %c, i32 2, i32 4)
  ret <8 x double> %t
}

; Transposing 3 + 4 elements is less work than 12.
define <12 x double> @outer_product(<3 x double> %u, <4 x double> %v) {
; CHECK-LABEL: define <12 x double> @outer_product(<3 x double> %u, <4 x double> %v) {
; CHECK-NEXT:   [[V_T:%.+]] = call <4 x double> @llvm.matrix.transpose.v4f64(<4 x double> %v, i32 1, i32 4)
; CHECK-NEXT:   [[U_T:%.+]] = call <3 x double> @llvm.matrix.transpose.v3f64(<3 x double> %u, i32 3, i32 1)
; CHECK-NEXT:   [[MMUL:%.+]] = call <12 x double> @llvm.matrix.multiply.v12f64.v4f64.v3f64(<4 x double> [[V_T]], <3 x double> [[U_T]], i32 4, i32 1, i32 3)
; CHECK-NEXT:   ret <12 x double> [[MMUL]]
; CHECK-NEXT: }
  %c = call <12 x double> @llvm.matrix.multiply.v12f64.v3f64.v4f64(<3 x double> %u, <4 x double> %v, i32 3, i32 1, i32 4)
  %t = call <12 x double> @llvm.matrix.transpose.v12f64(<12 x double> %c, i32 3, i32 4)
  ret <12 x double> %t
}

define <6 x double> @scaling(<6 x double> %a, double %k) {
; CHECK-LABEL: define <6 x double> @scaling(<6 x double> %a, double %k) {
; CHECK-NEXT:   [[FIRST:%.+]] = insertelement <6 x double> poison, double %k, i64 0
; CHECK-NEXT:   [[SPLAT:%.+]] = shufflevector <6 x double> [[FIRST]], <6 x double> poison, <6 x i32> zeroinitializer
; CHECK-NEXT:   [[MMUL:%.+]] = fmul fast <6 x double> [[SPLAT]], %a
; CHECK-NEXT:   ret <6 x double> [[MMUL]]
; CHECK-NEXT: }
  %first = insertelement <6 x double> poison, double %k, i64 0
  %splat = shufflevector <6 x double> %first, <6 x double> poison, <6 x i32> zeroinitializer
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %scaled = fmul fast <6 x double> %splat, %a.t
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %scaled, i32 3, i32 2)
  ret <6 x double> %t
}

define <6 x double> @division_and_negation(<6 x double> %a) {
; CHECK-LABEL: define <6 x double> @division_and_negation(<6 x double> %a) {
; CHECK-NEXT:   [[MMUL:%.+]] = fdiv arcp <6 x double> %a, splat (double 3.000000e+00)
; CHECK-NEXT:   [[MMUL1:%.+]] = fneg nsz <6 x double> [[MMUL]]
; CHECK-NEXT:   ret <6 x double> [[MMUL1]]
; CHECK-NEXT: }
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 2, i32 3)
  %third = fdiv arcp <6 x double> %a.t, splat (double 3.0)
  %negated = fneg nsz <6 x double> %third
  %t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %negated, i32 3, i32 2)
  ret <6 x double> %t
}

; (Aᵀ - B)ᵀ is A - Bᵀ.
define <6 x i32> @difference(<6 x i32> %a, <6 x i32> %b) {
; CHECK-LABEL: define <6 x i32> @difference(<6 x i32> %a, <6 x i32> %b) {
; CHECK-NEXT:   [[B_T:%.+]] = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %b, i32 3, i32 2)
; CHECK-NEXT:   [[MADD:%.+]] = sub nsw <6 x i32> %a, [[B_T]]
; CHECK-NEXT:   ret <6 x i32> [[MADD]]
; CHECK-NEXT: }
  %a.t = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %a, i32 2, i32 3)
  %difference = sub nsw <6 x i32> %a.t, %b
  %t = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %difference, i32 3, i32 2)
  ret <6 x i32> %t
}

; (Aᵀ·Bᵀ + Cᵀ)ᵀ is B·A + C.
define <8 x double> @whole_expression(<6 x double> %a, <12 x double> %b, <8 x double> %c) {
; CHECK-LABEL: define <8 x double> @whole_expression(<6 x double> %a, <12 x double> %b, <8 x double> %c) {
; CHECK-NEXT:   [[TMP1:%.+]] = call <8 x double> @llvm.matrix.multiply.v8f64.v12f64.v6f64(<12 x double> %b, <6 x double> %a, i32 4, i32 3, i32 2)
; CHECK-NEXT:   [[MFADD:%.+]] = fadd <8 x double> [[TMP1]], %c
; CHECK-NEXT:   ret <8 x double> [[MFADD]]
; CHECK-NEXT: }
  %a.t = call <6 x double> @llvm.matrix.transpose.v6f64(<6 x double> %a, i32 3, i32 2)
  %b.t = call <12 x double> @llvm.matrix.transpose.v12f64(<12 x double> %b, i32 4, i32 3)
  %c.t = call <8 x double> @llvm.matrix.transpose.v8f64(<8 x double> %c, i32 4, i32 2)
  %product = call <8 x double> @llvm.matrix.multiply.v8f64.v6f64.v12f64(<6 x double> %a.t, <12 x double> %b.t, i32 2, i32 3, i32 4)
  %sum = fadd <8 x double> %product, %c.t
  %t = call <8 x double> @llvm.matrix.transpose.v8f64(<8 x double> %sum, i32 2, i32 4)
  ret <8 x double> %t
}
