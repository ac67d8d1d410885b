; RUN: matrixopt %s | FileCheck %s --check-prefixes=CHECK,EXACT
; RUN: matrixopt -matrix-allow-contract %s | FileCheck %s --check-prefixes=CHECK,ALLOWED

define <1 x double> @product_and_sum(<2 x double> %a, <2 x double> %b, <1 x double> %c) {
; CHECK-LABEL: @product_and_sum(
; EXACT: [[FIRST:%.+]] = fmul <1 x double>
; EXACT: [[SECOND:%.+]] = fmul <1 x double>
; EXACT-NEXT: fadd <1 x double> [[FIRST]], [[SECOND]]
; EXACT-NOT: {{contract|fmuladd}}
; ALLOWED: [[FIRST:%.+]] = fmul contract <1 x double>
; ALLOWED: call contract <1 x double> @llvm.fmuladd.v1f64({{.*}}, <1 x double> [[FIRST]])
; ALLOWED: fadd contract <1 x double>
  %product = call <1 x double> @llvm.matrix.multiply.v1f64.v2f64.v2f64(<2 x double> %a, <2 x double> %b, i32 1, i32 2, i32 1)
  %sum = fadd <1 x double> %product, %c
  ret <1 x double> %sum
}

define <2 x i32> @integers(<4 x i32> %a, <2 x i32> %b) {
; CHECK-LABEL: @integers(
; CHECK-NOT: {{contract|fmuladd}}
; CHECK: ret <2 x i32>
  %product = call <2 x i32> @llvm.matrix.multiply.v2i32.v4i32.v2i32(<4 x i32> %a, <2 x i32> %b, i32 2, i32 2, i32 1)
  ret <2 x i32> %product
}
