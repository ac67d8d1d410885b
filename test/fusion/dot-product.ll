; A row by a column is one vector multiply and a reduction, where the order of the sum is free.
; RUN: matrixopt %s | FileCheck %s
; RUN: matrixopt -passes='lower-matrix-intrinsics<minimal>' %s | FileCheck %s

define <1 x float> @reassoc(<8 x float> %a, <8 x float> %b) {
; CHECK-LABEL: @reassoc(
; CHECK-NEXT: [[TERMS:%.+]] = fmul reassoc <8 x float> %a, %b
; CHECK-NEXT: [[SUM:%.+]] = call reassoc float @llvm.vector.reduce.fadd.v8f32(float -0.000000e+00, <8 x float> [[TERMS]])
; CHECK-NEXT: [[RESULT:%.+]] = insertelement <1 x float> poison, float [[SUM]], i64 0
; CHECK-NEXT: ret <1 x float> [[RESULT]]
  %c = call reassoc <1 x float> @llvm.matrix.multiply.v1f32.v8f32.v8f32(<8 x float> %a, <8 x float> %b, i32 1, i32 8, i32 1)
  ret <1 x float> %c
}

define <1 x i32> @integers(<8 x i32> %a, <8 x i32> %b) {
; CHECK-LABEL: @integers(
; CHECK-NEXT: [[TERMS:%.+]] = mul <8 x i32> %a, %b
; CHECK-NEXT: call i32 @llvm.vector.reduce.add.v8i32(<8 x i32> [[TERMS]])
  %c = call <1 x i32> @llvm.matrix.multiply.v1i32.v8i32.v8i32(<8 x i32> %a, <8 x i32> %b, i32 1, i32 8, i32 1)
  ret <1 x i32> %c
}

define <1 x float> @order_is_fixed(<8 x float> %a, <8 x float> %b) {
; CHECK-LABEL: @order_is_fixed(
; CHECK-NOT: reduce
; CHECK-COUNT-7: fadd nnan <1 x float>
; CHECK-NOT: reduce
; CHECK: ret
  %c = call nnan <1 x float> @llvm.matrix.multiply.v1f32.v8f32.v8f32(<8 x float> %a, <8 x float> %b, i32 1, i32 8, i32 1)
  ret <1 x float> %c
}

define <1 x i32> @row_is_read_before_a_store(ptr %A, <8 x i32> %b) {
; CHECK-LABEL: @row_is_read_before_a_store(
; CHECK: load volatile {{.*}}, ptr %A, align 4
; CHECK: store i32 0, ptr %A
; CHECK-NOT: = load
; CHECK: @llvm.vector.reduce.add.v8i32(
  %a = call <8 x i32> @llvm.matrix.column.major.load.v8i32.i64(ptr %A, i64 1, i1 true, i32 1, i32 8)
  store i32 0, ptr %A
  %c = call <1 x i32> @llvm.matrix.multiply.v1i32.v8i32.v8i32(<8 x i32> %a, <8 x i32> %b, i32 1, i32 8, i32 1)
  ret <1 x i32> %c
}

; The row is loaded whole, not as eight columns of one element.
define <1 x i32> @row_is_loaded_whole(ptr %A, <8 x i32> %b) {
; CHECK-LABEL: @row_is_loaded_whole(
; CHECK-NEXT: = load <8 x i32>, ptr %A, align 4
; CHECK-NOT: = load
; CHECK: @llvm.vector.reduce.add.v8i32(
  %a = load <8 x i32>, ptr %A, align 4
  %c = call <1 x i32> @llvm.matrix.multiply.v1i32.v8i32.v8i32(<8 x i32> %a, <8 x i32> %b, i32 1, i32 8, i32 1)
  ret <1 x i32> %c
}
