; The layout decides what the lanes mean. Memory behind the strided intrinsics is column-major in both.
; RUN: matrixopt -passes=lower-matrix-intrinsics,instcombine %s | FileCheck %s --check-prefixes=CHECK,COLUMNS
; RUN: matrixopt -matrix-default-layout=row-major -passes=lower-matrix-intrinsics,instcombine %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,ROWS
; RUN: matrixopt -matrix-default-layout=row-major -mtriple=x86_64-linux-gnu -passes=matrix-tuned,instcombine %s \
; RUN:   | FileCheck %s --check-prefixes=CHECK,ROWS

@counting = constant <6 x i32> <i32 1, i32 2, i32 3, i32 4, i32 5, i32 6>
@powers = constant <6 x i32> <i32 1, i32 10, i32 100, i32 1000, i32 10000, i32 100000>

define <6 x i32> @transpose() {
; CHECK-LABEL: @transpose(
; COLUMNS-NEXT: ret <6 x i32> <i32 1, i32 3, i32 5, i32 2, i32 4, i32 6>
; ROWS-NEXT: ret <6 x i32> <i32 1, i32 4, i32 2, i32 5, i32 3, i32 6>
  %a = load <6 x i32>, ptr @counting
  %t = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %a, i32 2, i32 3)
  ret <6 x i32> %t
}

define <4 x i32> @multiply() {
; CHECK-LABEL: @multiply(
; COLUMNS-NEXT: ret <4 x i32> <i32 531, i32 642, i32 531000, i32 642000>
; ROWS-NEXT: ret <4 x i32> <i32 30201, i32 302010, i32 60504, i32 605040>
  %a = load <6 x i32>, ptr @counting
  %b = load <6 x i32>, ptr @powers
  %c = call <4 x i32> @llvm.matrix.multiply.v4i32.v6i32.v6i32(<6 x i32> %a, <6 x i32> %b, i32 2, i32 3, i32 2)
  ret <4 x i32> %c
}

define <4 x i32> @transposed_left_factor() {
; CHECK-LABEL: @transposed_left_factor(
; COLUMNS-NEXT: ret <4 x i32> <i32 321, i32 654, i32 321000, i32 654000>
; ROWS-NEXT: ret <4 x i32> <i32 50301, i32 503010, i32 60402, i32 604020>
  %a = load <6 x i32>, ptr @counting
  %b = load <6 x i32>, ptr @powers
  %t = call <6 x i32> @llvm.matrix.transpose.v6i32(<6 x i32> %a, i32 3, i32 2)
  %c = call <4 x i32> @llvm.matrix.multiply.v4i32.v6i32.v6i32(<6 x i32> %t, <6 x i32> %b, i32 2, i32 3, i32 2)
  ret <4 x i32> %c
}

define <4 x i32> @strided_load() {
; CHECK-LABEL: @strided_load(
; COLUMNS-NEXT: ret <4 x i32> <i32 1, i32 2, i32 4, i32 5>
; ROWS-NEXT: ret <4 x i32> <i32 1, i32 4, i32 2, i32 5>
  %a = call <4 x i32> @llvm.matrix.column.major.load.v4i32.i64(ptr @counting, i64 3, i1 false, i32 2, i32 2)
  ret <4 x i32> %a
}
